"""How much memory a run will need, known before it starts."""

import psutil

from nec2dqn_tf.config import Config
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.replay import slot_type
from nec2dqn_tf.world import World

GB = 1e9
LIBRARIES = 1.4 * GB  # TensorFlow, the networks and the emulators


def needed(config: Config, world: World) -> float:
    """Return the bytes in use once the replay buffer and the dictionaries have filled."""
    keys = 0
    if config.applies("dnd_size"):
        writes = config.change_step if config.applies("change_step") else config.steps
        keys = min(world.actions * config.dnd_size, writes, config.steps)
    per_key = 1.3 * (4 * config.key_size + 16)  # with room to grow, and for one rebuild
    return LIBRARIES + config.replay_size * slot_type(world).itemsize + keys * per_key


def available() -> float:
    """Return the bytes that a new process could have now."""
    return psutil.virtual_memory().available


def check(config: Config, world: World) -> None:
    """Refuse a run that would exhaust the memory, perhaps hours from now."""
    if (need := needed(config, world)) > (free := available()):
        dictionary = " or --dnd-size" if config.applies("dnd_size") else ""
        raise UserError(
            f"this run needs {need / GB:,.1f} GB of memory and {free / GB:,.1f} GB is free; "
            f"lower --replay-size (now {config.replay_size:,}){dictionary}"
        )
