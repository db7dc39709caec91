"""Steps per second on Pong, beside Stable-Baselines3's DQN. Leave the machine otherwise idle."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from nec2dqn_tf import Config

HERE = Path(__file__).parent
PARTS = ("environment", "acting", "updates", "search", "rebuilds")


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
        print(f"| {self.label} | {row['rate']:.0f} | {shares} | {row['peak'] / 1e9:.1f} |")
        return row


def race(rounds: int, *contestants: Contestant) -> list[dict[str, float]]:
    """Take short turns, so that a machine whose speed drifts slows all alike."""
    for contestant in contestants:
        contestant.wait()
    for _ in range(rounds):
        for contestant in contestants:
            contestant.take(contestant.turn)
    return [contestant.finish() for contestant in contestants]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python", help="a Python that has stable-baselines3 and ale-py")
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--key-file", default=Path(tempfile.mkdtemp(), "keys.npy"))
    options = parser.parse_args()

    def ours(label: str, turn: int, *words: object, **settings: object) -> Contestant:
        command = (sys.executable, HERE / "measure.py", json.dumps(settings), *words)
        return Contestant(label, turn, *command, "--key-file", options.key_file)

    print(f"| Agent | Steps/s | {' | '.join(PARTS).title()} | Peak GB |\n|{'---|' * 8}")
    *_, iqn, ndqfn, _ = race(  # this one collects the real keys, which two of the next then read
        options.rounds // 2 + 1,
        ours("NEC, 100,000 keys per action", 60, "--keys", 100_000, agent="nec"),
        ours("Double DQN", 60, agent="double-dqn"),
        ours("QR-DQN", 40, agent="qr-dqn"),
        ours("IQN", 12, agent="iqn"),
        ours("NDQFN", 12, agent="ndqfn"),
        ours("NDQFN+DPE", 8, agent="ndqfn-dpe"),
    )
    peer, dqn, n_step, after, before, full = race(
        options.rounds,
        Contestant("Stable-Baselines3's DQN", 80, options.peer_python, HERE / "peer.py"),
        ours("DQN", 80, agent="dqn"),
        ours("N-step DQN", 80, agent="nstep-dqn"),
        ours("NEC2DQN after the hand-over", 80, change_step=1),
        ours("NEC2DQN, 100,000 keys per action", 80, "--keys", 100_000),
        ours("NEC2DQN, 500,000 keys, full replay", 80, "--keys", 500_000, "--full"),
    )

    searching = before["search"] + before["rebuilds"]
    computing = before["search alone"] + before["rebuilds"]
    saving = full["checkpoint"] / (60 * Config.checkpoint_minutes + full["checkpoint"])
    print(f"""
| Measure | Figure | Target |
|---|---|---|
| DQN's rate over the peer's | {dqn["rate"] / peer["rate"]:.2f} | 1.5 or more |
| NEC2DQN's at 100,000 keys over the peer's | {before["rate"] / peer["rate"]:.2f} | 0.8 or more |
| NEC2DQN's after the hand-over over N-step DQN's | {after["rate"] / n_step["rate"]:.2f} | 1 |
| Search and rebuilds at 100,000 keys | {searching:.0%} | 25% or less |
| The same, without the search's waits for a core | {computing:.0%} | |
| Recall at 100,000 keys | {before["recall"]:.2f} | 0.9 or more |
| Rate at 500,000 keys over that at 100,000 | {full["rate"] / before["rate"]:.2f} | 0.7 or more |
| Recall at 500,000 keys | {full["recall"]:.2f} | |
| The largest checkpoint | {full["checkpoint"]:.1f} s, {saving:.1%} of the time | 2% or less |
| Growth in memory while full | {full["growth"] / 1e6:.0f} MB | |
| NDQFN's rate over IQN's | {ndqfn["rate"] / iqn["rate"]:.2f} | 1 or more |""")


if __name__ == "__main__":
    main()
