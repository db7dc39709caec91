"""A run's first lines: whether it is the paper's configuration, what it sees, what it built."""

from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.base import Environment
from nec2dqn_tf.envs.fitting import unused
from nec2dqn_tf.settings import as_text, flag

_IN_THE_PAPER = ("nec2dqn", "nstep-dqn", "double-dqn")


def faithfulness(config: Config, environment: Environment) -> str:
    """Say whether the settings are the paper's, and list those that differ."""
    in_frames = config.preset == "paper-frames"
    changes = config.changes("paper-frames" if in_frames else "paper")
    listed = ", ".join(
        flag(name if value else f"no_{name}")
        if isinstance(value, bool)
        else f"{flag(name)} {as_text(value)}"
        for name, value in changes.items()
        if name not in unused(environment)
    )
    reading = ', reading its "steps" as frames' if in_frames else ""
    if config.agent not in _IN_THE_PAPER:
        changed = f"differs from its defaults in {listed}" if listed else "has its defaults"
        return f"{config.declaration.label} is not in the NEC2DQN paper. This run {changed}."
    if listed:
        return f"This is not the paper's configuration{reading}. It differs in {listed}."
    return f"This is the paper's configuration{reading}."


def sight(config: Config, environment: Environment) -> str:
    """Say what a state is, and which torso it goes to."""
    seen = environment.observations
    torso = f"dense layers of {', '.join(map(str, config.dense_layers))}"
    if seen.picture:
        shapes = zip(config.channels, config.kernels, config.strides, strict=True)
        torso = "convolutions of " + ", ".join(f"{c} {k}×{k} by {s}" for c, k, s in shapes)
    if not config.applies("channels"):
        torso = "a random projection"
    scaling = "" if config.plain_pixels else ", standardised"
    return f"It sees {seen}{scaling}, through {torso}, and has {environment.actions} actions."
