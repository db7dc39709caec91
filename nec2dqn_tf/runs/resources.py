"""How much memory a run will need, and how much it may have, known before it starts."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.base import Environment
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.memory.replay import slot_type

GB = 1e9
LIBRARIES = 1.4 * GB
EMULATOR = 5e6
ADDRESS_SPACE = 3 * GB  # that TensorFlow maps and never uses, which counts under `ulimit -v`
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def needs(config: Config, environment: Environment) -> dict[str, float]:
    """Return the bytes in use once everything has filled, by the settings that lower them."""
    seen = environment.observations
    keys, priority = 0, 32 if config.prioritised else 0
    key_size = config.projection_size if config.applies("projection_size") else config.key_size
    if config.applies("dnd_size"):
        writes = config.change_step if config.applies("change_step") else config.steps
        keys = min(environment.actions * config.dnd_size, writes, config.steps)
    weights, per_sample = network_sizes(config, seen.state_shape, environment.actions)
    return {
        "--replay-size": config.replay_size * (slot_type(seen).itemsize + priority),
        "--dnd-size": keys * 1.3 * (4 * key_size + 32),  # with room to grow and rebuild
        "the networks' widths": weights,
        "--batch-size": config.batch_size * per_sample,
        "--eval-episodes": config.eval_episodes * (2 * EMULATOR + per_sample),
    }


def needed(config: Config, environment: Environment) -> float:
    """Return the bytes that the whole process will use."""
    return LIBRARIES + sum(needs(config, environment).values())


def network_sizes(config: Config, shape: tuple[int, ...], actions: int) -> tuple[float, float]:
    """Estimate the bytes of all the weights with their copies, and of one sample's activations."""
    weights, width, activations = 0, math.prod(shape), 2 * math.prod(shape)
    if len(shape) == 3:
        depth, *sides = shape
        for filters, size, stride in zip(
            config.channels, config.kernels, config.strides, strict=False
        ):
            sides = [max((side - size) // stride + 1, 1) for side in sides]
            weights, depth = weights + size * size * depth * filters, filters
            activations += (width := filters * math.prod(sides))
    else:
        for units in config.dense_layers:
            weights, width, activations = weights + width * units, units, activations + units

    def size_of(name: str) -> int:
        return getattr(config, name) if config.applies(name) else 0

    hidden, points = size_of("hidden_size"), max(size_of("quantiles"), size_of("fractions"), 1)
    heads = 3 if config.applies("increments") else 1
    weights += width * (heads * hidden + size_of("key_size")) + hidden * actions * points
    weights += math.prod(shape) * size_of("projection_size") // 4  # which has few copies
    activations += (points if config.applies("precision") else 1) * (
        width + hidden
    ) + points * actions
    activations += points**2 + size_of("neighbours") * size_of("key_size")
    copies = 14 if config.applies("bonus") else 8  # target, averages, gradients, a checkpoint's
    return 4.0 * copies * weights, 4.0 * 3 * activations


def available() -> float:
    """Return the bytes that more work could have now, under the tightest limit that applies."""
    return min([psutil.virtual_memory().available, *_cgroup_room(), *_slurm_room()])


def check(needs: dict[str, float]) -> None:
    """Refuse work that would exhaust the memory, perhaps hours from now."""
    process = psutil.Process()
    need = LIBRARIES + sum(needs.values())
    room = available() + min(process.memory_info().rss, LIBRARIES)
    if hasattr(psutil, "RLIMIT_AS") and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        room = min(room, max(cap - ADDRESS_SPACE, 0))
    if need > room:
        raise UserError(
            f"this run needs {need / GB:,.1f} GB of memory and can have {room / GB:,.1f} GB; "
            f"lower {max(needs, key=needs.__getitem__)}"
        )


def _cgroup_room() -> Iterator[float]:
    """Yield what is left in each control group above this process: a container's, or a job's."""
    lines = OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []
    for _, controllers, place in (line.split(":", 2) for line in lines):
        if not controllers:
            root, limit, used = CGROUPS, "memory.max", "anon"
        elif "memory" in controllers.split(","):
            root, limit, used = CGROUPS / "memory", "memory.limit_in_bytes", "total_rss"
        else:
            continue
        for group in (Path(place), *Path(place).parents):
            folder = root / group.relative_to("/")
            with suppress(OSError, ValueError, KeyError):  # not mounted here, or "max"
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield int((folder / limit).read_text()) - int(counts[used])


def _slurm_room() -> Iterator[float]:
    """Yield what is left of a job's allowance, which some clusters enforce without cgroups."""
    per_node, per_cpu, cpus = (
        float(os.environ.get(f"SLURM_{name}") or 0)
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if megabytes := per_node or per_cpu * cpus:
        yield megabytes * 2**20 - psutil.Process().memory_info().rss
