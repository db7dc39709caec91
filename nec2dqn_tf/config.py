"""Every setting, once: its default, its limits, its help text and the agents it applies to."""

import copy
import difflib
import inspect
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, Self, dataclass_transform
from urllib.parse import quote

from nec2dqn_tf.agents import catalogue
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.naming import name_of
from nec2dqn_tf.presets import PRESETS
from nec2dqn_tf.settings import POSITIVE, Setting, as_text, flag, setting

# These say where and for how long a run goes, not what it computes: a resume may change them.
RESUMABLE = ("steps", "out", "name", "threads", "checkpoint_minutes", "tensorboard")
OPTIONAL_GROUPS = {
    "prioritised": "--prioritised",
    "shown": "--teacher demonstrations",
    "shown imitating": "--imitation or --teacher demonstrations",
    "handover imitating": "--imitation, NEC or MFEC",
}
_LONGEST_NAME = 200  # bytes; file systems allow 255
_STEPS, _SIZE, _WIDTH = 10**12, 10**9, 65_536  # the limits on most counts
_Teacher = Literal["none", "nec", "mfec", "demonstrations"]


@dataclass_transform(kw_only_default=True, frozen_default=True)
class _Keywords:
    """Makes a class's settings the keywords of its constructor, for editors and for `help`."""

    def __init_subclass__(cls) -> None:
        declared = [each for each in vars(cls).values() if isinstance(each, Setting)]
        only = inspect.Parameter.KEYWORD_ONLY
        keywords = [inspect.Parameter(s.name, only, default=s.default) for s in declared]
        cls.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
        lines = "".join(f"\n{each.name}: {each.about}" for each in declared)
        cls.__doc__ = f"{inspect.getdoc(cls)}\n{lines}"

    def __init__(self, **given: Any) -> None:
        self._settle(given)

    def _settle(self, given: Mapping[str, Any]) -> None:
        raise NotImplementedError

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"settings do not change; use config.replace({name}=...)")


class Config(_Keywords):
    """The settings of a run, as keywords. The defaults are Tables II and III of the paper.

    Later sources override earlier ones: these defaults, the agent's, the preset's, what defines the
    agent (such as DQN's N of 1), and the keywords. An agent's own settings are keywords too.
    """

    agent: str | type = setting("nec2dqn", f"{', '.join(catalogue.AGENTS)}, or module:Class")
    preset: str = setting("paper", ", ".join(PRESETS))
    env: str | Callable[..., Any] = setting("ALE/Pong-v5", "a Gymnasium id, or module:function")
    env_kwargs: dict[str, Any] = setting({}, "arguments of the environment's constructor")
    steps: int = setting(5_000_000, "actions to train for; raise it to extend a run", 1, _STEPS)
    seed: int = setting(0, "the seed of everything random", 0)
    out: str = setting("results", "the run's folder is OUT/NAME/seed-SEED")
    name: str = setting("", "by default, the agent and the settings that you changed")
    init_from: str = setting("", "a run folder whose trained networks this run starts from")
    threads: int = setting(0, "CPU threads; 0 uses every core", 0, 1024)
    checkpoint_minutes: float = setting(10.0, "time between checkpoints", POSITIVE)
    tensorboard: bool = setting(False, "also write the logs for TensorBoard")

    replay_size: int = setting(300_000, "capacity of the replay buffer D", 8, _SIZE)
    prioritised: bool = setting(False, "draw transitions by their errors", group="learner")
    priority_exponent: float = setting(0.6, "α of the priorities", 0, 10, "prioritised")
    importance_start: float = setting(0.4, "β of the weights, at first", 0, 1, "prioritised")
    importance_steps: int = setting(5_000_000, "steps until β is 1", 1, _STEPS, "prioritised")
    stepwise: bool = setting(False, "store steps as they come, if untaught", group="learner")
    replay_period: int = setting(4, "steps between updates", 1, _STEPS)
    batch_size: int = setting(32, "minibatch size", 1, _WIDTH)
    learning_starts: int = setting(0, "steps before the first update", 0, _STEPS)
    gamma: float = setting(0.99, "discount rate γ", 0, 1)
    n_step: int = setting(10, "N of the N-step returns", 1, _SIZE)
    epsilon_start: float = setting(1.0, "ε at the first step", 0, 1)
    epsilon_final: float = setting(0.01, "ε once it has fallen", 0, 1)
    epsilon_steps: int = setting(1_000_000, "steps over which ε falls", 0, _STEPS)
    eval_every: int = setting(50_000, "steps between evaluations", 1, _STEPS)
    eval_episodes: int = setting(5, "episodes in each evaluation", 0, 1_000)
    eval_epsilon: float = setting(0.0, "ε in evaluations", 0, 1)

    max_episode_steps: int = setting(27_000, "time limit, if the task's is longer", 1, _SIZE)
    sticky: float = setting(0.0, "Atari: chance that a frame repeats the last action", 0, 1)
    clip_rewards: bool = setting(True, "Atari: learn from rewards clipped to [-1, 1]")
    life_ends_return: bool = setting(True, "Atari: a lost life is terminal for learning")
    plain_pixels: bool = setting(True, "the paper's input; --no-plain-pixels standardises it")
    flatten: bool = setting(False, "pictures: treat the observation as a vector instead")

    channels: tuple[int, ...] = setting((32, 64, 64), "pictures: filters per layer", 1, 4_096)
    kernels: tuple[int, ...] = setting((8, 4, 3), "pictures: filter sizes", 1, 84)
    strides: tuple[int, ...] = setting((4, 2, 1), "pictures: strides", 1, 84)
    dense_layers: tuple[int, ...] = setting((64,), "vectors: the torso's widths", 1, _WIDTH)
    hidden_size: int = setting(512, "width of the learner's hidden layer", 1, _WIDTH, "learner")
    dueling: bool = setting(False, "split Q into value and advantage", group="scalar")

    loss: Literal["sum", "mean"] = setting("sum", "how a minibatch's losses are combined")
    error_clip: float = setting(1.0, "κ of the learner's Huber loss", POSITIVE, group="scalar")
    optimizer: Literal["rmsprop", "adam"] = setting("rmsprop", "the optimiser of every network")
    learning_rate: float = setting(2.5e-4, "the learner's learning rate", 0, group="learner")
    decay_steps: int = setting(0, "steps until that is a tenth; 0 keeps it", 0, _STEPS, "learner")
    optimizer_epsilon: float = setting(0.01, "the optimiser's ε", POSITIVE)
    gradient_norm: float = setting(0.0, "clip each network's gradient to this; 0 does not", 0)
    rho: float = setting(0.95, "RMSProp's decay, Table II's \"momentum\"", 0, 0.9999, "rmsprop")
    momentum: float = setting(0.0, "RMSProp's heavy-ball momentum", 0, 0.9999, "rmsprop")
    target_period: int = setting(10_000, "steps between target copies", 1, _STEPS, "target")
    fresh_targets: bool = setting(False, "bootstrap again at each update", group="stored")
    imitation: float = setting(0.0, "weight of imitating its better steps", 0, group="learner")

    teacher: _Teacher = setting("none", "who teaches until CS", group="teachable")
    handover: Literal["linear", "auto"] = setting("linear", "how λ falls", group="handover")
    change_step: int = setting(2_000_000, "CS, where λ reaches 0", 0, _STEPS, "handover shown")
    demonstrations: str = setting("", "a Minari dataset: its folder, or its id", group="shown")
    pretraining: int = setting(10_000, "first updates, on the dataset alone", 0, _STEPS, "shown")
    margin: float = setting(0.8, "the lead asked of an imitated action", 0, group="shown imitating")
    teacher_n_step: int = setting(0, "N of y; 0 is --n-step", 0, _SIZE, "handover imitating")
    nec_learning_rate: float = setting(2.5e-4, "learning rate of NEC's encoder", 0, group="nec")
    keys: Literal["learnt", "blobs"] = setting("learnt", "screens: NEC's encoder", group="nec")
    key_size: int = setting(64, "width of NEC's embedding h", 1, 4_096, "nec")
    neighbours: int = setting(50, "p, the keys read by a lookup", 1, 10_000, "nec")
    kernel_delta: float = setting(1e-3, "δ of equation 11", 1e-12, group="nec")
    dnd_size: int = setting(500_000, "keys per action", 1, _SIZE, "nec mfec")
    dnd_learning_rate: float = setting(0.1, "α of equation 12", 0, 1, "nec")
    dnd_gradient_rate: float = setting(2.5e-3, "learning rate of keys and values", 0, group="nec")
    search: Literal["bounded", "exact", "device"] = setting("bounded", "of keys", group="nec mfec")
    projection_size: int = setting(64, "width of MFEC's keys", 1, 4_096, "mfec")
    mfec_neighbours: int = setting(11, "k, the keys that MFEC averages", 1, 10_000, "mfec")

    quantiles: int = setting(32, "points behind Q (IQN: at least 33)", 2, 999, "quantile")
    kappa: float = setting(1.0, "κ of the quantile Huber loss", 1e-12, group="quantile")
    fractions: int = setting(32, "τ and τ′ drawn for each sample", 1, 4_096, "sampled")
    shared_fractions: bool = setting(False, "one draw for the whole minibatch", group="sampled")
    precision: Literal["float32", "bfloat16"] = setting("float32", "of ψ ⊙ φ", group="sampled fqf")
    fraction_learning_rate: float = setting(2.5e-9, "for FQF's fractions", 0, group="fqf")
    increments: Literal["concat", "mult"] = setting("concat", "input of NDQFN's g", group="ndqfn")
    bonus: Literal["distribution", "value"] = setting("distribution", "DPE's error", group="dpe")
    bonus_weight: float = setting(1.0, "c, the weight of DPE's bonus", 0, group="dpe")
    predictor_learning_rate: float = setting(6.25e-5, "for DPE's predictor", 0, group="dpe")

    def _settle(self, given: Mapping[str, Any]) -> None:
        given = {name: value for name, value in given.items() if value is not None}
        agent = catalogue.find(SETTINGS["agent"].checked(given.get("agent", Config.agent)))
        if "teachable" in agent.groups:
            teacher = given.get("teacher", agent.defaults.get("teacher", Config.teacher))
            agent = agent.given_teacher(SETTINGS["teacher"].checked(teacher))
        preset = SETTINGS["preset"].checked(given.get("preset", Config.preset))
        if preset not in PRESETS:
            raise UserError(f"unknown preset {preset!r}; choose from {', '.join(PRESETS)}")
        for name in agent.own:
            if hasattr(Config, name) or name in NOT_SETTINGS:
                raise UserError(f"{agent.label} cannot declare {name!r}: that name is taken")
        declared = SETTINGS | agent.own
        tuned = {name: v for name, v in PRESETS[preset].items() if name not in agent.defining}
        if "change_step" in given:  # which asks for a linear hand-over, whatever the preset has
            tuned.pop("handover", None)
        values = {name: each.default for name, each in declared.items()}
        for name, value in {**agent.defaults, **tuned, **given}.items():
            if name not in declared:
                close = "".join(
                    f"; try {c!r}" for c in difflib.get_close_matches(name, declared, 1)
                )
                raise UserError(f"unknown setting {name!r}{close}")
            values[name] = declared[name].checked(value)
        vars(self).update(values, _agent=agent, _given={name: values[name] for name in given})
        for name in given:
            if not self.applies(name) or (name in agent.kept_off and values[name]):
                owner = self.optimizer if declared[name].group == "rmsprop" else name_of(self.agent)
                needed = OPTIONAL_GROUPS.get(declared[name].group)
                without = f" without {needed}" if needed else ""
                if name == "change_step" and self.applies("handover"):
                    without = " with --handover auto"
                raise UserError(f"{flag(name)} does not apply to {owner}{without}")
        if self.applies("demonstrations") and not self.demonstrations:
            raise UserError("--teacher demonstrations needs a dataset, given by --demonstrations")
        if self.replay_size < 2 * self.batch_size:
            raise UserError(
                f"--replay-size must be at least twice --batch-size ({self.batch_size}), "
                f"got {self.replay_size}"
            )

    @property
    def declaration(self) -> catalogue.Declaration:
        """What the agent declares: its code, its settings and its defaults."""
        return vars(self)["_agent"]

    @property
    def given(self) -> dict[str, Any]:
        """The keywords that this was made from."""
        return dict(vars(self)["_given"])

    def applies(self, name: str) -> bool:
        """Say whether the agent takes a setting."""
        if name not in SETTINGS:
            return name in self.declaration.own
        if name == "change_step" and self.handover == "auto" and self.applies("handover"):
            return False
        groups = {self.optimizer, *self.declaration.groups}
        groups |= {"prioritised"} if self.prioritised else set()
        groups |= {"imitating"} if self.imitation and "learner" in groups else set()
        wanted = SETTINGS[name].group.split()
        return name not in self.declaration.unused and (not wanted or not groups.isdisjoint(wanted))

    def settings(self) -> dict[str, Any]:
        """Return every setting as JSON can hold it, and as None where it does not apply."""
        names = (*SETTINGS, *self.declaration.own)
        values = {name: getattr(self, name) if self.applies(name) else None for name in names}
        return copy.deepcopy(values | {"agent": name_of(self.agent), "env": name_of(self.env)})

    def changes(self, preset: str | None = None) -> dict[str, Any]:
        """Return what differs from the agent under its preset, or another, but for the seed."""
        usual = Config(agent=self.agent, preset=preset or self.preset)
        return {
            name: value
            for name, value in self.settings().items()
            if name not in (*RESUMABLE, "seed", "agent", "preset")
            if value not in (None, getattr(usual, name))
        }

    @classmethod
    def where_applicable(cls, settings: Mapping[str, Any]) -> Self:
        """Make a run's settings from some that several agents share, leaving out the rest."""
        bare = cls(
            agent=settings.get("agent", cls.agent), preset=settings.get("preset", cls.preset)
        )
        for name in ("optimizer", "teacher", "handover", "prioritised", "imitation"):
            if bare.applies(name):  # these decide which others do
                chosen = {name: settings.get(name)}
                if settings.get(name) == "demonstrations":
                    chosen["demonstrations"] = settings.get("demonstrations")
                if name == "handover" and not settings.get(name):
                    chosen["change_step"] = settings.get("change_step")
                bare = bare.replace(**chosen)
        return cls(**{name: value for name, value in settings.items() if bare.applies(name)})

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some settings changed."""
        return type(self)(**self.given | changes)

    @property
    def run_name(self) -> str:
        """The name given, or the agent with whatever differs from its defaults."""
        preset = [f"preset={self.preset}"] if self.preset != Config.preset else []
        changes = [f"{name}={as_text(value)}" for name, value in self.changes().items()]
        return self.name or ",".join([name_of(self.agent), *preset, *changes])

    @property
    def folder(self) -> Path:
        """The run folder. The name is escaped, so that it is always one folder inside `out`."""
        escaped = "".join(c if c.isalnum() else quote(c, safe=" ,=+()") for c in self.run_name)
        if escaped.startswith("."):
            escaped = "%2E" + escaped[1:]
        if len(raw := escaped.encode()) > _LONGEST_NAME:
            escaped = f"{raw[: _LONGEST_NAME - 9].decode(errors='ignore')}~{zlib.crc32(raw):08x}"
        return Path(self.out).expanduser() / escaped / f"seed-{self.seed}"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Config) and self.settings() == other.settings()

    def __hash__(self) -> int:
        return hash(repr(self.settings()))

    def __repr__(self) -> str:
        return f"Config({', '.join(f'{name}={value!r}' for name, value in self.given.items())})"


SETTINGS = {name: each for name, each in vars(Config).items() if isinstance(each, Setting)}
NOT_SETTINGS = (
    "format",
    "label",
    "device",
    "versions",
    "reward_threshold",
    "constants",
)  # in config.json
