"""Kill runs at random moments, in every way, and check that each ends as one left alone does."""

import argparse
import multiprocessing
import os
import random
import select
import signal
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nec2dqn_tf import Config, checkpoint, train
from nec2dqn_tf.cli.status import status_of
from nec2dqn_tf.quiet import import_keras

WAYS = ("SIGINT", "SIGINT twice", "SIGTERM", "SIGHUP", "SIGKILL", "a closed pipe")
SHARED: dict[str, Any] = dict(preset="control", eval_episodes=2, checkpoint_minutes=0.002)
PONG: dict[str, Any] = dict(env="ALE/Pong-v5", channels=[4, 4], kernels=[8, 4], strides=[4, 4])
PONG |= dict(max_episode_steps=150, sticky=0.25, batch_size=16, replay_size=600, plain_pixels=True)
RUNS = (
    Config(steps=9_030, change_step=4_000, eval_every=200, dnd_size=1_000, **SHARED),
    Config(steps=2_510, change_step=1_500, eval_every=400, **SHARED, **PONG),
    Config(agent="qr-dqn", quantiles=8, steps=12_030, eval_every=300, **SHARED),
)


def child(config: Config, pipe: tuple[int, int]) -> None:
    os.close(pipe[0])
    os.dup2(pipe[1], 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    sys.exit(status_of(lambda: train(config)))


def attempt(config: Config, way: str | None, chance: random.Random) -> bool:
    """Start a run and stop it in some way. Say whether it finished all the same."""
    pipe = os.pipe()
    process = multiprocessing.get_context("fork").Process(target=child, args=(config, pipe))
    process.start()
    os.close(pipe[1])
    if way:
        if chance.random() < 0.85:  # the rest are stopped as they start up
            select.select([pipe[0]], [], [])
        process.join(chance.uniform(0, 2.5))
    if way == "a closed pipe":
        os.close(pipe[0])
    elif way and process.pid and process.is_alive():
        for _ in range(2 if "twice" in way else 1):
            os.kill(process.pid, getattr(signal, way.split()[0]))
    process.join()
    if way != "a closed pipe":
        with open(pipe[0]) as said:
            if process.exitcode == 1:
                sys.exit(f"{config.folder} failed after {way}:\n{said.read()}")
    return process.exitcode == 0


def plain(state: Any) -> Any:
    if isinstance(state, Mapping):
        return {key: plain(value) for key, value in state.items()}
    return state.tobytes() if isinstance(state, np.ndarray) else state


def contents(folder: Path) -> dict[str, Any]:
    """The logs without their clock, and the state of the last and the best agent."""
    found = {p.name: pd.read_csv(p).drop(columns="seconds").to_csv() for p in folder.glob("*.csv")}
    for name in ("checkpoint.npz", "best.npz"):
        with checkpoint.opened(folder / name) as state:
            found[name] = plain(state["training"])
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    import_keras()  # once, for all the processes that are forked
    chance, kills = random.Random(options.seed), Counter[str]()
    with tempfile.TemporaryDirectory() as root:
        for number, config in enumerate(cycle(RUNS), 1):
            alone, killed = (config.replace(out=Path(root, out)) for out in ("alone", str(number)))
            if not alone.folder.exists():
                attempt(alone, None, chance)
            while True:
                way = chance.choice(WAYS) if kills.total() < options.kills else None
                if attempt(killed, way, chance):
                    break
                if way is None:
                    sys.exit(f"{killed.run_name} did not finish")
                kills[way] += 1
            if contents(killed.folder) != contents(alone.folder):
                sys.exit(f"{killed.run_name} differs from the run that was left alone")
            print(f"Run {number} equals the one left alone; {kills.total()} kills.", flush=True)
            if kills.total() >= options.kills:
                break
    print(", ".join(f"{count} by {way}" for way, count in kills.items()))


if __name__ == "__main__":
    main()
