"""One measurement for `speed.py`, in a process of its own.

Each line of its input is a number of steps to time. At the end it prints its figures as JSON.
"""

import argparse
import json
import math
import resource
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from nec2dqn_tf import Config, backend, checkpoint, envs
from nec2dqn_tf.agents.nec import NEC
from nec2dqn_tf.envs.base import Environment, Episode
from nec2dqn_tf.envs.task import survey
from nec2dqn_tf.memory import neighbours
from nec2dqn_tf.memory.dictionary import WRITES_PER_ROOT
from nec2dqn_tf.training import Training
from nec2dqn_tf.updates import Updates

REAL_KEYS = 100_000
random = np.random.default_rng(0)
seconds: dict[str, float] = defaultdict(float)


def random_episode(game: Environment) -> tuple[Episode, np.ndarray]:
    """Return an episode of random play, and its states."""
    episode, states = Episode(game, int(random.integers(2**30)), 10_000), []
    while not episode.over:
        states.append(episode.state)
        episode.take(int(random.integers(game.actions)))
    return episode, np.array(states)


def real_keys(nec: NEC, game: Environment) -> Iterator[np.ndarray]:
    """Yield the different keys that the encoder gives to the states of random play."""
    seen = set()
    while True:
        states = random_episode(game)[1]
        for start in range(0, len(states) - 31, 32):
            for key in nec.embed(states[start : start + 32]):
                if key.tobytes() not in seen:
                    seen.add(key.tobytes())
                    yield key


def fill(nec: NEC, real: np.ndarray, count: int) -> float:
    """Fill each dictionary, to halfway between two rebuilds. Return the rebuilds' cost per step."""
    period = WRITES_PER_ROOT * math.sqrt(count)
    for dictionary in nec.dictionaries:
        keys = np.tile(real, (count // len(real), 1))
        noisy = keys[len(real) :]
        noisy += 0.2 * real.std(axis=0) * random.standard_normal(noisy.shape, np.float32)
        values, newer = random.uniform(-1, 0, count), int(period / 2)
        dictionary.write(keys[newer:], values[newer:])
        began = time.process_time()  # other measurements are being set up at the same time
        dictionary.rebuild()
        seconds["one rebuild"] += (time.process_time() - began) / len(nec.dictionaries)
        dictionary.write(keys[:newer], values[:newer])
    return seconds.pop("one rebuild") / period


def recall(nec: NEC, game: Environment) -> float:
    """The share of the true neighbours that are found, for states of three new episodes."""
    states = np.concatenate([random_episode(game)[1] for _ in range(3)])
    dictionary, hits = nec.dictionaries[0], []
    for _ in range(10):
        queries = nec.embed(random.permutation(states)[:32])
        found = dictionary.nearest(queries)[0]
        true = neighbours.scan(dictionary.keys, dictionary.norms, queries, found.shape[1])[0]
        hits += [np.isin(t, f).mean() for t, f in zip(true, found, strict=True)]
    return float(np.mean(hits))


def time_calls(owner: object, method: str, part: str) -> None:
    """Add the time spent in a method to `seconds[part]`."""
    inner = getattr(owner, method)

    def timed(*arguments: object) -> object:
        began = time.perf_counter()
        result = inner(*arguments)
        seconds[part] += time.perf_counter() - began
        return result

    setattr(owner, method, timed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", type=json.loads)
    parser.add_argument("--keys", type=int, default=0, help="per action")
    parser.add_argument("--key-file", type=Path, help="where the real keys are kept between runs")
    parser.add_argument("--full", action="store_true", help="fill the replay, and save")
    parser.add_argument("--warm-up", type=int, default=12, help="steps before any are timed")
    parser.add_argument("--whole", action="store_true", help="time the run from its start")
    options = parser.parse_args()

    at_once = {} if options.whole else dict(epsilon_steps=0, learning_starts=0)
    config = Config(**options.settings | at_once)
    backend.start(config.threads)
    threadpool_limits(1, "blas")
    game = envs.make(config)
    training = Training(config, game, survey(game, config))
    agent: Any = training.agent
    spare = envs.make(config)
    episodes = cycle([random_episode(spare)[0] for _ in range(20)])
    while len(training.replay) < (config.replay_size if options.full else 20_000) and at_once:
        episode = next(episodes)
        zeros = np.zeros(len(episode.actions))
        training.replay.append(episode, zeros + config.gamma, zeros - 0.5)

    figures, rebuilds = {}, 0.0
    if at_once:
        time_calls(game, "step", "environment")
        time_calls(Updates, "make", "updates")
        for half in agent.halves.values():
            time_calls(half, "estimate", "acting")
    if options.keys:
        nec = agent.teacher
        if not options.key_file.exists():
            np.save(options.key_file, list(islice(real_keys(nec, spare), REAL_KEYS)))
        rebuilds = fill(nec, np.load(options.key_file), options.keys)
        figures["recall"] = recall(nec, spare)
        for dictionary in nec.dictionaries:
            time_calls(dictionary, "nearest", "search")

    steps = training.steps()
    list(islice(steps, 600 if options.whole else options.warm_up))  # compiles
    seconds.clear()
    memory, timed, total = psutil.Process().memory_info().rss, 0, 0.0
    print("ready", flush=True)
    for turn in map(int, sys.stdin):
        began = time.perf_counter()
        timed += sum(1 for _ in islice(steps, turn))
        total += time.perf_counter() - began
        print("ready", flush=True)
    step = total / timed + rebuilds
    figures |= {part: spent / timed / step for part, spent in seconds.items()}
    figures |= {"rate": 1 / step, "rebuilds": rebuilds / step}
    figures["growth"] = psutil.Process().memory_info().rss - memory

    if options.full:
        with tempfile.TemporaryDirectory(dir=".") as folder:
            began = time.perf_counter()
            checkpoint.save(Path(folder, "checkpoint.npz"), training.state())
            figures["checkpoint"] = time.perf_counter() - began
    figures["peak"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
