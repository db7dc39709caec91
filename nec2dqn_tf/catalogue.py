"""The table of agents: where each one's code is, and which settings it takes.

The code is named rather than imported, so that settings are checked without loading TensorFlow.
"""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from nec2dqn_tf.errors import UserError

TAUGHT = "nec2"


@dataclass(frozen=True)
class Entry:
    """An agent's class, its name in figures, its groups of settings and its own defaults."""

    code: str
    label: str
    groups: str
    defaults: Mapping[str, Any] = field(default_factory=dict)
    taught: bool = False


# Table 1 of the NDQFN supplement, in steps. Adam's ε is the usual 0.01 / 32, times 32 because our
# losses are summed over the batch.
_SUPPLEMENT = dict(
    optimizer="adam",
    learning_rate=6.25e-5,
    optimizer_epsilon=0.01,
    n_step=3,
    learning_starts=50_000,
    target_period=10_000,
    epsilon_steps=250_000,
    eval_epsilon=0.001,
)
_BASELINE = {**_SUPPLEMENT, "learning_rate": 5e-5}
_DQN = "nec2dqn_tf.agents.dqn"

LEARNERS = {
    "nstep-dqn": Entry(f"{_DQN}:NStepDQN", "N-step DQN", "learner scalar stored"),
    "double-dqn": Entry(
        f"{_DQN}:DoubleDQN",
        "Double DQN",
        "learner scalar target",
        dict(n_step=1, target_period=30_000),
    ),
    "dqn": Entry(f"{_DQN}:DQN", "DQN", "learner scalar target", dict(n_step=1)),
    "iqn": Entry(
        "nec2dqn_tf.agents.iqn:IQN",
        "IQN",
        "learner target quantile sampled",
        {**_BASELINE, "fractions": 64},
    ),
    "qr-dqn": Entry(
        "nec2dqn_tf.agents.qr_dqn:QRDQN",
        "QR-DQN",
        "learner target quantile",
        {**_BASELINE, "quantiles": 200},
    ),
    "ndqfn": Entry(
        "nec2dqn_tf.agents.ndqfn:NDQFN",
        "NDQFN",
        "learner target quantile sampled ndqfn",
        _SUPPLEMENT,
    ),
    "ndqfn-dpe": Entry(
        "nec2dqn_tf.agents.dpe:NDQFNWithDPE",
        "NDQFN+DPE",
        "learner target quantile sampled ndqfn dpe",
        _SUPPLEMENT,
    ),
}


def _taught(learner: Entry, label: str) -> Entry:
    return Entry(learner.code, label, f"{learner.groups} nec handover", learner.defaults, True)


AGENTS = {
    "nec2dqn": _taught(LEARNERS["nstep-dqn"], "NEC2DQN"),
    "nec": Entry("nec2dqn_tf.agents.nec:NEC", "NEC", "nec"),
    **LEARNERS,
}
# The paper has given the name "nec2dqn" to NEC with N-step DQN, so NEC with DQN is not listed.
for _name, _learner in LEARNERS.items():
    AGENTS.setdefault(TAUGHT + _name, _taught(_learner, f"NEC → {_learner.label}"))


def find(agent: str) -> Entry:
    """Look up a listed agent, or a user's `module:Class`, or that class taught by NEC."""
    if agent in AGENTS:
        return AGENTS[agent]
    if ":" not in agent:
        raise UserError(
            f"unknown agent {agent!r}; choose from {', '.join(AGENTS)}, or give module:Class"
        )
    code = agent if agent.startswith(f"{__package__}.") else agent.removeprefix(TAUGHT)
    try:
        kind = pkgutil.resolve_name(code)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"cannot import the agent {code!r}: {error}") from error
    if not isinstance(kind, type) or not hasattr(kind, "setting_groups"):
        raise UserError(f"{code!r} is not a subclass of nec2dqn_tf.agents.Agent")
    entry = Entry(code, code, kind.setting_groups, kind.defaults)  # type: ignore[attr-defined]
    return entry if code == agent else _taught(entry, agent)
