"""Every setting, once: its default, its limits, its help text and the agents it applies to."""

import difflib
import math
import numbers
import os
import typing
import zlib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import quote

from nec2dqn_tf import catalogue
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.presets import PRESETS

T = TypeVar("T")
SCREEN = 84

# These say where and for how long a run goes, not what it computes: a resume may change them.
RESUMABLE = ("steps", "out", "name", "threads", "checkpoint_minutes", "tensorboard")
_TINY = 1e-30
_LONGEST_NAME = 200  # bytes; file systems allow 255


def setting(default: T, about: str, low: float = 0, high: float = math.inf, group: str = "") -> T:
    """Declare a setting. One with a `group` applies only to the agents that list that group."""
    return field(default=default, metadata=dict(about=about, low=low, high=high, group=group))


def flag(name: str) -> str:
    """Spell a setting as the command line does."""
    return "--" + name.replace("_", "-")


@dataclass(init=False, frozen=True)
class Config:
    """The settings of a run, as keywords. The defaults are Tables II and III of the paper.

    Later sources override earlier ones: these defaults, the agent's, the preset's, the keywords.
    """

    agent: str = setting("nec2dqn", f"{', '.join(catalogue.AGENTS)}, or your own module:Class")
    preset: str = setting("paper", ", ".join(PRESETS))
    env: str = setting("ALE/Pong-v5", "any Gymnasium id with discrete actions")
    steps: int = setting(5_000_000, "actions to train for; raise it to extend a run", 1)
    seed: int = setting(0, "the seed of everything random")
    out: str = setting("results", "the run's folder is OUT/NAME/seed-SEED")
    name: str = setting("", "by default, the agent and the settings that you changed")
    threads: int = setting(0, "CPU threads for the networks; 0 uses every core", high=1024)
    checkpoint_minutes: float = setting(10.0, "time between checkpoints", _TINY)
    tensorboard: bool = setting(False, "also write the logs for TensorBoard")

    replay_size: int = setting(300_000, "capacity of the replay buffer D", 8)
    replay_period: int = setting(4, "steps between updates", 1)
    batch_size: int = setting(32, "minibatch size", 1)
    learning_starts: int = setting(0, "steps before the first update")
    gamma: float = setting(0.99, "discount rate γ", high=1)
    n_step: int = setting(10, "N of the N-step returns", 1)
    epsilon_start: float = setting(1.0, "ε at the first step", high=1)
    epsilon_final: float = setting(0.01, "ε once it has fallen", high=1)
    epsilon_steps: int = setting(1_000_000, "steps over which ε falls")
    eval_every: int = setting(50_000, "steps between tests", 1)
    eval_episodes: int = setting(5, "episodes in each test")
    eval_epsilon: float = setting(0.0, "ε in tests", high=1)

    max_episode_steps: int = setting(27_000, "time limit, where the environment's is longer", 1)
    sticky: float = setting(0.0, "Atari: chance that a frame repeats the last action", high=1)
    clip_rewards: bool = setting(True, "Atari: learn from rewards clipped to [-1, 1]")
    life_ends_return: bool = setting(True, "Atari: a lost life is terminal for learning")
    plain_pixels: bool = setting(False, "pixels / 255 and biases in NEC, as in the paper")

    channels: tuple[int, ...] = setting((32, 64, 64), "images: filters of each convolution", 1)
    kernels: tuple[int, ...] = setting((8, 4, 3), "images: filter sizes", 1)
    strides: tuple[int, ...] = setting((4, 2, 1), "images: strides", 1)
    dense_layers: tuple[int, ...] = setting((64,), "vectors: widths of the torso's layers", 1)
    hidden_size: int = setting(512, "width of the learner's hidden layer", 1, group="learner")
    dueling: bool = setting(False, "split Q into value and advantage", group="scalar")

    optimizer: Literal["rmsprop", "adam"] = setting("rmsprop", "the optimiser of every network")
    learning_rate: float = setting(2.5e-4, "the learner's step size", group="learner")
    optimizer_epsilon: float = setting(0.01, "the optimiser's ε", _TINY)
    rho: float = setting(0.95, "RMSProp's decay, Table II's \"momentum\"", 0, 0.9999, "rmsprop")
    momentum: float = setting(0.0, "RMSProp's heavy-ball momentum", 0, 0.9999, "rmsprop")
    target_period: int = setting(10_000, "steps between target network copies", 1, group="target")
    fresh_targets: bool = setting(False, "bootstrap again at each update", group="stored")

    change_step: int = setting(2_000_000, "CS, the step at which λ reaches 0", group="handover")
    teacher_n_step: int = setting(0, "N of the teacher's returns; 0 is --n-step", group="handover")
    nec_learning_rate: float = setting(2.5e-4, "step size of NEC's encoder", group="nec")
    key_size: int = setting(64, "width of NEC's embedding h", 1, group="nec")
    neighbours: int = setting(50, "p, the keys read by a lookup", 1, group="nec")
    kernel_delta: float = setting(1e-3, "δ of equation 11", 1e-12, group="nec")
    dnd_size: int = setting(500_000, "keys per action", 1, group="nec")
    dnd_learning_rate: float = setting(0.1, "α of equation 12", high=1, group="nec")
    dnd_gradient_rate: float = setting(2.5e-3, "step size of keys and values", group="nec")
    search: Literal["bounded", "exact"] = setting("bounded", "neighbour search", group="nec")

    quantiles: int = setting(32, "segments, or quantiles, behind Q", 2, 999, "quantile")
    kappa: float = setting(1.0, "κ of the quantile Huber loss", 1e-12, group="quantile")
    fractions: int = setting(32, "τ and τ′ drawn for each update", 1, group="sampled")
    increments: Literal["concat", "mult"] = setting("concat", "input of NDQFN's g", group="ndqfn")
    bonus: Literal["distribution", "value"] = setting("distribution", "DPE's error", group="dpe")
    bonus_weight: float = setting(1.0, "c, the weight of DPE's bonus", group="dpe")
    predictor_learning_rate: float = setting(6.25e-5, "step size of DPE's predictor", group="dpe")

    def __init__(self, **settings: Any) -> None:
        given = {name: _checked(name, v) for name, v in settings.items() if v is not None}
        preset = given.get("preset", Config.preset)
        if preset not in PRESETS:
            raise UserError(f"unknown preset {preset!r}; choose from {', '.join(PRESETS)}")
        entry = catalogue.find(given.get("agent", Config.agent))
        for name, value in {**entry.defaults, **PRESETS[preset], **given}.items():
            object.__setattr__(self, name, value)
        for name in given:
            if not self.applies(name):
                owner = self.optimizer if SETTINGS[name]["group"] == "rmsprop" else self.agent
                raise UserError(f"{flag(name)} does not apply to {owner}")
        self._check_together()

    def applies(self, name: str) -> bool:
        """Say whether a setting has any effect on this agent."""
        groups = catalogue.find(self.agent).groups.split()
        return SETTINGS[name]["group"] in ("", self.optimizer, *groups)

    def settings(self) -> dict[str, Any]:
        """Return every setting, as None where it does not apply. `Config(**these)` is a copy."""
        return {name: getattr(self, name) if self.applies(name) else None for name in SETTINGS}

    @property
    def stored_n_step(self) -> int:
        """N of the returns y that are stored in the replay buffer and the dictionaries."""
        return (self.applies("teacher_n_step") and self.teacher_n_step) or self.n_step

    @property
    def run_name(self) -> str:
        """The name given, or the agent with whatever differs from its defaults."""
        if self.name:
            return self.name
        usual = Config(agent=self.agent, preset=self.preset)
        parts = [self.agent] + [f"preset={self.preset}"] * (self.preset != Config.preset)
        for name, value in self.settings().items():
            if name not in (*RESUMABLE, "seed") and value not in (None, getattr(usual, name)):
                text = "x".join(map(str, value)) if isinstance(value, tuple) else value
                parts.append(f"{name}={text}")
        return ",".join(parts)

    @property
    def folder(self) -> Path:
        """The run folder. The name is escaped, so that it is always one folder inside `out`."""
        escaped = "".join(c if c.isalnum() else quote(c, safe=" ,=+()") for c in self.run_name)
        if escaped.startswith("."):
            escaped = "%2E" + escaped[1:]
        if len(raw := escaped.encode()) > _LONGEST_NAME:
            escaped = f"{raw[: _LONGEST_NAME - 9].decode(errors='ignore')}~{zlib.crc32(raw):08x}"
        return Path(self.out).expanduser() / escaped / f"seed-{self.seed}"

    def _check_together(self) -> None:
        if self.replay_size < 2 * self.batch_size:
            raise UserError(
                f"--replay-size must be at least twice --batch-size ({self.batch_size}), "
                f"got {self.replay_size}"
            )
        if not len(self.channels) == len(self.kernels) == len(self.strides):
            raise UserError("--channels, --kernels and --strides must be equally long")
        side = SCREEN
        for kernel, stride in zip(self.kernels, self.strides, strict=True):
            side = (side - kernel) // stride + 1
            if side < 1:
                raise UserError(
                    f"--kernels and --strides leave nothing of {SCREEN}×{SCREEN} pixels"
                )


SETTINGS: dict[str, dict[str, Any]] = {
    each.name: {"type": each.type, "default": each.default, **each.metadata}
    for each in fields(Config)
}


def _checked(name: str, value: Any) -> Any:
    """Return the value as the setting's own type, or say what is wrong with it."""
    if name not in SETTINGS:
        close = difflib.get_close_matches(name, SETTINGS, n=1)
        raise UserError(f"unknown setting {name!r}" + "".join(f"; try {c!r}" for c in close))
    kind = SETTINGS[name]["type"]
    if typing.get_origin(kind) is Literal:
        wanted = " or ".join(typing.get_args(kind))
        if value in typing.get_args(kind):
            return value
    elif typing.get_origin(kind) is tuple:
        wanted = "a list of whole numbers"
        if isinstance(value, tuple | list) and value:
            return tuple(_number(name, each, int) for each in value)
    elif kind is bool:
        wanted = "true or false"
        if isinstance(value, bool):
            return value
    elif kind is str:
        wanted = "text"
        if isinstance(value, str | os.PathLike):
            return os.fspath(value)
    else:
        return _number(name, value, kind)
    raise UserError(f"{flag(name)} must be {wanted}, got {value!r}")


def _number(name: str, value: Any, kind: type) -> Any:
    low, high = SETTINGS[name]["low"], SETTINGS[name]["high"]
    real = isinstance(value, numbers.Real) and math.isfinite(value)
    if real and low <= value <= high and (kind is float or value == int(value)):
        return kind(value)
    limits = "above 0" if low == _TINY else f"at least {low}"
    limits += f" and at most {high}" if high < math.inf else ""
    noun = "a whole number" if kind is int else "a number"
    raise UserError(f"{flag(name)} must be {noun}, {limits}, got {value!r}")
