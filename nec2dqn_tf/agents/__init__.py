"""The agents. `catalogue` declares them, and `handover.build` makes one."""

from nec2dqn_tf.agents.base import Agent

__all__ = ["Agent"]
