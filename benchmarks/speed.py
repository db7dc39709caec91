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


def last_line(*command: object) -> Any:
    """Run a program, and return the JSON that it ends with."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer_python", help="a Python that has stable-baselines3 and ale-py")
    parser.add_argument("--steps", type=int, default=1_200, help="to time, for each quick agent")
    parser.add_argument("--key-file", default=Path(tempfile.mkdtemp(), "keys.npy"))
    options = parser.parse_args()

    def ours(label: str, *words: object, slowness: int = 1, **settings: object) -> dict[str, float]:
        words += ("--steps", options.steps // slowness, "--key-file", options.key_file)
        row = last_line(sys.executable, HERE / "measure.py", json.dumps(settings), *words)
        shares = " | ".join(f"{row[part]:.0%}" if row.get(part) else "" for part in PARTS)
        print(f"| {label} | {row['rate']:.0f} | {shares} | {row['peak'] / 1e9:.1f} |", flush=True)
        return row

    print(f"| Agent | Steps/s | {' | '.join(PARTS).title()} | Peak GB |\n|{'---|' * 8}")
    peer = last_line(options.peer_python, HERE / "peer.py", 200, options.steps)
    print(f"| Stable-Baselines3's DQN | {peer:.0f} |{' |' * 6}", flush=True)
    dqn = ours("DQN", agent="dqn")
    before = ours("NEC2DQN, 100,000 keys per action", "--keys", 100_000)
    full = ours("NEC2DQN, 500,000 keys, full replay", "--keys", 500_000, "--full")
    after = ours("NEC2DQN after the hand-over", change_step=1)
    n_step = ours("N-step DQN", agent="nstep-dqn")
    ours("Double DQN", agent="double-dqn", slowness=2)
    ours("NEC, 100,000 keys per action", "--keys", 100_000, agent="nec", slowness=2)
    ours("QR-DQN", agent="qr-dqn", slowness=4)
    iqn = ours("IQN", agent="iqn", slowness=15)
    ndqfn = ours("NDQFN", agent="ndqfn", slowness=15)
    ours("NDQFN+DPE", agent="ndqfn-dpe", slowness=15)

    searching = before["search"] + before["rebuilds"]
    saving = full["checkpoint"] / (60 * Config.checkpoint_minutes + full["checkpoint"])
    print(f"""
| Measure | Figure | Target |
|---|---|---|
| DQN's rate over the peer's | {dqn["rate"] / peer:.2f} | 1.5 or more |
| NEC2DQN's at 100,000 keys over the peer's | {before["rate"] / peer:.2f} | 0.8 or more |
| NEC2DQN's after the hand-over over N-step DQN's | {after["rate"] / n_step["rate"]:.2f} | 1 |
| Search and rebuilds at 100,000 keys | {searching:.0%} | 25% or less |
| Recall at 100,000 keys | {before["recall"]:.2f} | 0.9 or more |
| Rate at 500,000 keys over that at 100,000 | {full["rate"] / before["rate"]:.2f} | 0.7 or more |
| Recall at 500,000 keys | {full["recall"]:.2f} | |
| The largest checkpoint | {full["checkpoint"]:.1f} s, {saving:.1%} of the time | 2% or less |
| Growth in memory while full | {full["growth"] / 1e6:.0f} MB | |
| NDQFN's rate over IQN's | {ndqfn["rate"] / iqn["rate"]:.2f} | 1 or more |""")


if __name__ == "__main__":
    main()
