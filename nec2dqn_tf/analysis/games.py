"""Which game an id means, and the scores that count as milestones on it."""

import re
from functools import cache
from typing import Any

import gymnasium as gym
from ale_py import roms
from ale_py.registration import rom_id_to_name

_PONG = (10.0, 18.0)  # the two scores that the paper discusses


@cache
def atari_games() -> dict[str, str]:
    """Return each Atari game's name, by its letters in lower case."""
    return {rom.replace("_", ""): rom_id_to_name(rom) for rom in roms.get_all_rom_ids()}


def game_of(env: str) -> str:
    """Return Pong for any of its stock ids, and another id without the module that registers it."""
    env = env.rpartition(":")[2] if re.search(r"-v\d+$", env) else env
    match = re.fullmatch(r"ALE/(\w+)-v5|(\w+?)(?:NoFrameskip)?-v[04]", env)
    name = match and (match[1] or match[2])
    return name if name and name in atari_games().values() else env


def thresholds_of(record: dict[str, Any]) -> tuple[float, ...]:
    """Return Pong's milestones, or the task's own `reward_threshold`, or none."""
    game = game_of(record["env"])
    spec = gym.registry.get(game)
    threshold = record.get("reward_threshold", spec and spec.reward_threshold)
    return _PONG if game == "Pong" else (threshold,) if isinstance(threshold, int | float) else ()
