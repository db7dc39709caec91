"""Settings that depend on the environment: refusing those it has no use for, and filling in."""

from nec2dqn_tf.config import SETTINGS, Config
from nec2dqn_tf.envs.base import Environment
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.naming import name_of
from nec2dqn_tf.settings import flag

CONVOLUTIONS = ("channels", "kernels", "strides")
_GRID_CHANNELS = 16  # as in MinAtar's DQN


def unused(environment: Environment) -> dict[str, str]:
    """Return the settings that mean nothing here, each with what it is for."""
    seen = environment.observations
    reasons = dict.fromkeys(CONVOLUTIONS, "pictures")
    if seen.picture:
        reasons = {"dense_layers": "vectors"}
    if not environment.stock_game:
        reasons |= dict.fromkeys(("sticky", "clip_rewards", "life_ends_return"), "Atari games")
    if not seen.screen:
        reasons["keys"] = "screens"
    if environment.stock_game or not seen.could_be_picture:
        reasons["flatten"] = "pictures other than Atari's"
    return reasons


def fitted(config: Config, environment: Environment) -> Config:
    """Return the settings with convolutions that fit a small grid, unless the user chose some."""
    # A copy of all of a run's settings asks only for those that were changed.
    asked = config.changes() if _is_a_copy(config) else config.given
    for name, purpose in unused(environment).items():
        if name in asked:
            raise UserError(f"{flag(name)} applies only to {purpose}, not to {name_of(config.env)}")
    seen = environment.observations
    if not (seen.picture and config.applies("channels")):
        return config
    side = min(seen.state_shape[1:])
    if not seen.screen:
        depths = [len(asked[name]) for name in CONVOLUTIONS if name in asked]
        depth = depths[0] if depths else 1 + (side > 12) + (side > 20)
        usual = dict(
            channels=[_GRID_CHANNELS * min(2**layer, 4) for layer in range(depth)],
            kernels=[3] * depth,
            strides=[1 + (layer == 1 and side > 12) for layer in range(depth)],
        )
        filled = {name: value for name, value in usual.items() if name not in asked}
        config = config.replace(name=config.run_name, **filled)
    if not len(config.channels) == len(config.kernels) == len(config.strides):
        raise UserError("--channels, --kernels and --strides must be equally long")
    for kernel, stride in zip(config.kernels, config.strides, strict=True):
        side = (side - kernel) // stride + 1
        if side < 1:
            size = "×".join(map(str, seen.state_shape[1:]))
            raise UserError(f"--kernels and --strides leave nothing of a picture of {size}")
    return config


def _is_a_copy(config: Config) -> bool:
    return all(name in config.given for name in SETTINGS if config.applies(name))
