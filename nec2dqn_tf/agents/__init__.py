"""The agents. `nec2dqn_tf.catalogue` lists them by name."""

import pkgutil

from nec2dqn_tf import catalogue
from nec2dqn_tf.agents.base import Agent
from nec2dqn_tf.agents.handover import Handover
from nec2dqn_tf.agents.nec import NEC
from nec2dqn_tf.config import Config
from nec2dqn_tf.environments import Task

__all__ = ["Agent", "build"]


def build(config: Config, task: Task) -> Agent:
    """Make a run's agent, with its initial weights."""
    entry = catalogue.find(config.agent)
    agent: Agent = pkgutil.resolve_name(entry.code)(config, task)
    return Handover(NEC(config, task), agent) if entry.taught else agent
