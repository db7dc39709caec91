"""Each agent's one declaration: its code, its name in figures, its settings and its defaults.

Ours are in this table, which names their code without importing it, so that settings are checked
before Keras loads. A user's class inherits the declaration of the class that it extends.
"""

from abc import ABC
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from nec2dqn_tf.errors import UserError
from nec2dqn_tf.naming import name_of, resolve
from nec2dqn_tf.quiet import import_keras
from nec2dqn_tf.settings import Setting

TAUGHT = "nec2"
_HERE = "nec2dqn_tf.agents."


@dataclass(frozen=True)
class Declaration:
    """What is known of an agent before it is built."""

    code: str | type
    label: str
    setting_groups: str  # which of `Config`'s settings it takes
    defaults: Mapping[str, Any] = field(default_factory=dict)
    defining: tuple[str, ...] = ()  # the defaults that no preset may change
    own: dict[str, Setting] = field(default_factory=dict)
    constants: Mapping[str, Any] = field(default_factory=dict)  # a user's plain class attributes
    unused: tuple[str, ...] = ()  # settings of every agent that this one has no use for
    kept_off: tuple[str, ...] = ()  # settings that it records, and takes only at 0
    teacher: Declaration | None = None
    named_teacher: bool = False  # as in "nec2dqn", so that --teacher cannot choose one

    @property
    def groups(self) -> list[str]:
        taught = ["handover", *self.teacher.groups] if self.teacher else []
        own = self.setting_groups.split()
        return own + taught + (["teachable"] if "learner" in own and not self.named_teacher else [])

    def taught_by(self, teacher: Declaration, label: str = "") -> Declaration:
        label = label or f"{teacher.label} → {self.label}"
        return replace(self, teacher=teacher, label=label, named_teacher=True)

    def given_teacher(self, name: str) -> Declaration:
        """Return the agent as --teacher has it."""
        if name == "none":
            return self
        if name == "demonstrations":  # they have no Q, so the agent itself is the learner alone
            groups = f"{self.setting_groups} shown"
            return replace(self, label=f"Demonstrations → {self.label}", setting_groups=groups)
        return replace(self.taught_by(AGENTS[name]), named_teacher=False)

    def extended_by(self, kind: type) -> Declaration:
        """Add what one class body declares."""
        body = vars(kind)
        own = {name: each for name, each in self.own.items() if name not in body}
        own |= {name: each for name, each in body.items() if isinstance(each, Setting)}
        plain = {
            name: value
            for name, value in body.items()
            if isinstance(value, int | float | str) and not name.startswith("_")
            if name not in ("label", "setting_groups")
        }
        return replace(
            self,
            code=kind,
            label=body.get("label", name_of(kind)),
            setting_groups=body.get("setting_groups", self.setting_groups),
            defaults={**self.defaults, **body.get("defaults", {})},
            defining=(*self.defining, *body.get("defining", ())),
            own=own,
            constants={n: v for n, v in {**self.constants, **plain}.items() if n not in own},
        )


_LEARNER = Declaration(_HERE + "learner:Learner", "", "learner")
# These two act through a `Learner`'s optimiser, so no preset may set them for another agent.
_OFF = dict(imitation=0.0, decay_steps=0)
_AGENT = Declaration(_HERE + "base:Agent", "", "learner", _OFF, (*_OFF,), kept_off=(*_OFF,))
_NEC = Declaration(_HERE + "nec:NEC", "NEC", "nec")
_MFEC = Declaration(
    _HERE + "mfec:MFEC",
    "MFEC",
    "mfec",
    # Its returns run to the episode's end, and it never draws a minibatch.
    dict(n_step=10**9, learning_starts=10**12, batch_size=1)
    | dict(gamma=1.0, epsilon_start=0.005, epsilon_final=0.005),
    defining=("n_step", "learning_starts", "batch_size"),
    unused=(
        *"replay_period batch_size learning_starts channels kernels strides dense_layers".split(),
        *"loss optimizer optimizer_epsilon gradient_norm rho momentum".split(),
    ),
)
_DQN = Declaration(
    _HERE + "dqn:DQN",
    "DQN",
    "learner scalar target",
    dict(n_step=1, dueling=False, stepwise=True, imitation=0.0),
    defining=("n_step", "dueling", "imitation"),
)
# Table 1 of the NDQFN supplement, in steps. Adam's ε is the usual 0.01 / 32, times 32 because our
# losses are summed over the batch.
_QUANTILE = Declaration(
    _HERE + "quantile:QuantileLearner",
    "",
    "learner target quantile sampled",
    dict(
        optimizer="adam",
        learning_rate=6.25e-5,
        optimizer_epsilon=0.01,
        n_step=3,
        stepwise=True,
        learning_starts=50_000,
        target_period=10_000,
        epsilon_steps=250_000,
        eval_epsilon=0.001,
        imitation=0.0,
    ),
    defining=("imitation",),
)


def _like(parent: Declaration, code: str, label: str, groups: str = "", **more: Any) -> Declaration:
    groups, defaults = groups or parent.setting_groups, {**parent.defaults, **more}
    return replace(parent, code=_HERE + code, label=label, setting_groups=groups, defaults=defaults)


_NDQFN = _like(_QUANTILE, "ndqfn:NDQFN", "NDQFN", "learner target quantile sampled ndqfn")

LEARNERS = {
    "nstep-dqn": _like(_LEARNER, "dqn:NStepDQN", "N-step DQN", "learner scalar stored"),
    "double-dqn": _like(_DQN, "dqn:DoubleDQN", "Double DQN", target_period=30_000),
    "dqn": _DQN,
    "prioritised-dqn": replace(
        _like(
            _DQN,
            "dqn:DoubleDQN",
            "Prioritised dueling DQN",
            prioritised=True,
            dueling=True,
            learning_rate=6.25e-5,
            gradient_norm=10.0,
            target_period=30_000,
        ),
        defining=(*_DQN.defining, "prioritised"),
    ),
    "iqn": _like(_QUANTILE, "iqn:IQN", "IQN", learning_rate=5e-5, fractions=64),
    "qr-dqn": _like(
        _QUANTILE,
        "qr_dqn:QRDQN",
        "QR-DQN",
        "learner target quantile",
        learning_rate=5e-5,
        quantiles=200,
    ),
    "fqf": _like(_QUANTILE, "fqf:FQF", "FQF", "learner target quantile fqf", learning_rate=5e-5),
    "ndqfn": _NDQFN,
    "ndqfn-dpe": _like(_NDQFN, "ndqfn:NDQFN", "NDQFN+DPE", f"{_NDQFN.setting_groups} dpe"),
}
AGENTS = {"nec2dqn": LEARNERS["nstep-dqn"].taught_by(_NEC, "NEC2DQN"), "nec": _NEC, "mfec": _MFEC}
AGENTS |= LEARNERS
# The paper has given the name "nec2dqn" to NEC with N-step DQN, so NEC with DQN is not listed.
for _name, _learner in LEARNERS.items():
    AGENTS.setdefault(TAUGHT + _name, _learner.taught_by(_NEC))

# Where agents share a class, a subclass inherits from the first, which is the plain one.
_BASES = _AGENT, _LEARNER, _NEC, _MFEC, _QUANTILE
_BY_CODE = {each.code: each for each in reversed([*_BASES, *LEARNERS.values()])}


def find(agent: str | type) -> Declaration:
    """Look up a listed agent, or a user's class or `module:Class`, or that class taught by NEC."""
    if not isinstance(agent, str):
        return _of_class(agent)
    if agent in AGENTS:
        return AGENTS[agent]
    if ":" not in agent:
        raise UserError(
            f"unknown agent {agent!r}; choose from {', '.join(AGENTS)}, or give module:Class"
        )
    import_keras()
    if agent.startswith(_HERE) or not agent.startswith(TAUGHT):
        return _of_class(resolve(agent, "agent"))
    student = _of_class(resolve(agent.removeprefix(TAUGHT), "agent"))
    if "learner" not in student.groups:
        raise UserError(f"{student.label} is not a learner, so NEC cannot teach it")
    return student.taught_by(_NEC)


def _of_class(kind: Any) -> Declaration:
    ancestors = kind.__mro__ if isinstance(kind, type) else ()
    ours = [_BY_CODE[name_of(each)] for each in ancestors if name_of(each) in _BY_CODE]
    if not ours:
        raise UserError(f"{name_of(kind)!r} is not a subclass of nec2dqn_tf.agents.Agent")
    declaration = ours[0]
    for each in reversed(ancestors):
        if each not in (object, ABC) and not each.__module__.startswith(_HERE):
            declaration = declaration.extended_by(each)
    return replace(declaration, code=kind)
