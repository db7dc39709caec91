"""Settings in words, for legends and titles."""

from collections.abc import Mapping
from typing import Any

from nec2dqn_tf.agents.catalogue import AGENTS
from nec2dqn_tf.settings import as_text

_NAMES = {
    "preset": "{} preset",
    "env_kwargs": "{}",
    "init_from": "from {}",
    "sticky": "sticky actions {}",
    "n_step": "N = {}",
    "teacher_n_step": "teacher's N = {}",
    "change_step": "hand-over at step {}",
    "gamma": "γ = {}",
    "epsilon_start": "ε from {}",
    "epsilon_final": "ε down to {}",
    "epsilon_steps": "ε over {} steps",
    "eval_every": "evaluated every {} steps",
    "eval_episodes": "{} episodes per evaluation",
    "teacher": "taught by {}",
    "handover": "{} hand-over",
    "keys": "keys: {}",
    "loss": "{} loss",
    "search": "{} search",
    "bonus": "{} bonus",
    "increments": "{} input",
}
_SWITCHES = {
    "plain_pixels": ("standardised input", "the paper's input"),
    "clip_rewards": ("unclipped rewards", "clipped rewards"),
    "dueling": ("plain head", "dueling head"),
    "fresh_targets": ("stored targets", "fresh targets"),
    "stepwise": ("stored by the episode", "stored by the step"),
    "flatten": ("as a picture", "flattened"),
}


def phrase(name: str, value: Any) -> str:
    """Say one setting."""
    spoken = name.replace("_", " ")
    if name == "agent":
        return AGENTS[value].label if value in AGENTS else str(value)
    if name == "teacher":
        value = AGENTS[value].label if value in AGENTS else {"none": "nobody"}.get(value, value)
    if isinstance(value, bool):
        return _SWITCHES.get(name, (f"no {spoken}", spoken))[value]
    if isinstance(value, Mapping):
        value = ", ".join(phrase(key, each) for key, each in value.items()) or "default task"
    if isinstance(value, int | float):
        value = f"{value:,.12g}"
    template = _NAMES.get(name)
    return template.format(as_text(value)) if template else f"{spoken} {as_text(value)}"
