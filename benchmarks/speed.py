"""Steps per second, beside Stable-Baselines3 and our last release. Leave the machine idle."""

import argparse
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
PARTS = ("environment", "acting", "updates", "search", "rebuilds")
# `paper-frames` in small: the same shares of exploring, of teaching and of evaluations.
STRETCH = (
    "--preset paper-frames --plain-pixels --threads 1 "
    "--steps 25000 --epsilon-steps 5000 --change-step 10000"
)


class Contestant:
    """A measuring process, which takes `turn` steps whenever it is told to."""

    def __init__(self, label: str, turn: int, *command: object) -> None:
        self.label, self.turn = label, turn
        self.process: Any = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def take(self, steps: int) -> None:
        print(steps, file=self.process.stdin, flush=True)
        self.wait()

    def wait(self) -> None:
        if self.process.stdout.readline() != "ready\n":
            sys.exit(f"{self.label} failed")

    def finish(self) -> dict[str, float]:
        """Print its row of the table, and return its figures."""
        row = json.loads(self.process.communicate()[0])
        shares = " | ".join(f"{row[part]:.1%}" if row.get(part) else "" for part in PARTS)
        print(
            f"| {self.label} | {row['rate']:.0f} | {shares} | {row['peak'] / 1e9:.1f} |", flush=True
        )
        return row


def race(rounds: int, *contestants: Contestant) -> list[dict[str, float]]:
    """Take short turns, so that a machine whose speed drifts slows all alike."""
    for contestant in contestants:
        contestant.wait()
    for _ in range(rounds):
        for contestant in contestants:
            contestant.take(contestant.turn)
    return [contestant.finish() for contestant in contestants]


def stretch(*sources: Path) -> list[float]:
    """Return the processor seconds that each version takes over the same run, side by side."""
    command = [sys.executable, "-m", "nec2dqn_tf", "train", *STRETCH.split()]
    with tempfile.TemporaryDirectory() as out:
        processes = [
            subprocess.Popen([*command, f"--out={out}/{i}"], cwd=source, stderr=subprocess.DEVNULL)
            for i, source in enumerate(sources)
        ]
        ends = [os.wait4(process.pid, 0) for process in processes]
    if any(status for _, status, _ in ends):
        sys.exit("a stretch of paper-frames failed")
    return [usage.ru_utime + usage.ru_stime for *_, usage in ends]


def unpack(commit: str, folder: Path) -> None:
    """Put an earlier version's package and benchmarks in a folder."""
    archive = subprocess.check_output(["git", "archive", commit], cwd=HERE.parent)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python", help="a Python that has stable-baselines3 and ale-py")
    parser.add_argument("--release", default="e630a68", help="the commit to compare with [0.1.0]")
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--key-file", type=Path, help="keeps the keys for the next time")
    options = parser.parse_args()
    scratch = tempfile.TemporaryDirectory()
    unpack(options.release, release := Path(scratch.name))
    keys = ("--key-file", options.key_file or release / "keys.npy")

    def ours(label: str, turn: int, *words: object, **settings: object) -> Contestant:
        command = (sys.executable, HERE / "measure.py", json.dumps(settings), *words)
        return Contestant(label, turn, *command, "--warm-up", 3 * min(turn, 80), *keys)

    def before(label: str, turn: int, **settings: object) -> Contestant:
        script = (release / "benchmarks/measure.py", json.dumps(settings | {"plain_pixels": True}))
        return Contestant(label, turn, "env", f"PYTHONPATH={release}", sys.executable, *script)

    def peer(task: str, turn: int) -> Contestant:
        command = (options.peer_python, HERE / "peer.py", task)
        return Contestant(f"Stable-Baselines3's DQN, {task}", turn, *command)

    def over(first: dict[str, float], second: dict[str, float]) -> str:
        return f"{first['rate'] / second['rate']:.2f}"

    print(f"| Agent | Steps/s | {' | '.join(PARTS).title()} | Peak GB |\n|{'---|' * 8}")
    race(  # this one collects the real keys, which two of the next then read
        options.rounds // 2,
        ours("NEC, 100,000 keys per action", 120, "--keys", 100_000, agent="nec"),
        ours("N-step DQN", 120, agent="nstep-dqn"),
        ours("Double DQN", 120, agent="double-dqn"),
        ours("QR-DQN", 60, agent="qr-dqn"),
    )
    theirs, dqn, some, full = race(
        options.rounds,
        peer("Pong", 120),
        ours("DQN", 240, agent="dqn"),
        ours("NEC2DQN, 100,000 keys per action", 160, "--keys", 100_000),
        ours("NEC2DQN, 500,000 keys, full replay", 160, "--keys", 500_000, "--full"),
    )
    busy = race(
        options.rounds // 2,
        peer("Zaxxon", 120),
        ours("DQN, Zaxxon", 120, agent="dqn", env="ALE/Zaxxon-v5"),
        ours("NEC2DQN, Zaxxon, 18 × 100,000 keys", 120, "--keys", 100_000, env="ALE/Zaxxon-v5"),
    )
    ratios = {
        "DQN over the peer": over(dqn, theirs),
        "NEC2DQN, 100,000 keys, over it": f"{over(some, theirs)}, recall {some['recall']:.2f}",
        "The same with 500,000 keys": f"{over(full, theirs)}, recall {full['recall']:.2f}",
        "DQN over the peer on Zaxxon, whose screen scrolls": over(busy[1], busy[0]),
    }
    for label, agent in {"IQN": "iqn", "NDQFN": "ndqfn", "NDQFN+DPE": "ndqfn-dpe"}.items():
        old, new, half = race(
            options.rounds // 2,
            before(f"{label}, the earlier release", 16, agent=agent),
            ours(label, 24, agent=agent),
            ours(f"{label}, bfloat16", 32, agent=agent, precision="bfloat16"),
        )
        ratios[f"{label} over the earlier release"] = (
            f"{over(new, old)}; bfloat16 {over(half, old)}"
        )
    theirs, taught, alone = race(
        12,
        peer("CartPole", 4_950),
        ours("`control`, its first 60,000 steps", 4_950, "--whole", preset="control"),
        ours("`control`, DQN", 4_950, "--whole", preset="control", agent="dqn"),
    )
    ratios["`control` over the peer on CartPole"] = (
        f"{over(taught, theirs)}; DQN {over(alone, theirs)}"
    )
    now, then = stretch(HERE.parent, release)
    spent = f"{now / then:.2f} ({now:.0f} s against {then:.0f})"
    ratios["Processor time of a stretch of `paper-frames`, over the earlier release's"] = spent
    ratios["The largest checkpoint"] = f"{full['checkpoint']:.1f} s"
    print("\n| Measure | Figure |\n|---|---|")
    print(*(f"| {name} | {figure} |" for name, figure in ratios.items()), sep="\n")


if __name__ == "__main__":
    main()
