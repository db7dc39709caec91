"""Check that a sweep on SLURM, with one job pre-empted and one warned that its time is up, writes
the same logs as the sweep on this machine. Run it under `local_slurm.sh`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

SWEEP = "sweep --agents nec2dqn dqn --seeds 0 1 --preset control --steps 8000 --change-step 6000"


def sweep(out: Path, *more: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-m", "nec2dqn_tf", *SWEEP.split(), "--out", out, *more]
    )


def wait_for_training(seed: int) -> None:
    pattern, deadline = f"cluster/nec2dqn*/seed-{seed}/episodes.csv", time.monotonic() + 600
    while not any(log.stat().st_size > 3_000 for log in root.glob(pattern)):
        if cluster.poll() is not None or time.monotonic() > deadline:
            sys.exit("the job never began to train")
        time.sleep(0.1)


root = Path(tempfile.mkdtemp())
cluster = sweep(root / "cluster", "--slurm", "--partition", "main", "--memory", "2", "--time", "20")
wait_for_training(0)
subprocess.run(["srun", "--partition=urgent", "--cpus-per-task=2", "--mem=100", "true"], check=True)
wait_for_training(1)
array = subprocess.check_output(["squeue", "--noheader", "--format=%F"], text=True).split()[0]
subprocess.run(["scancel", "--signal=USR2", f"{array}_2"], check=True)  # the time limit's warning
if cluster.wait() or sweep(root / "here").wait():
    sys.exit("a sweep failed")

for task in (0, 2):
    (said,) = root.glob(f"cluster/.slurm/{array}_{task}_*.err")
    if "Saved at step" not in said.read_text() or "Resuming at step" not in said.read_text():
        sys.exit(f"job {task} did not save and resume; see {said}")
logs = list(root.glob("here/*/seed-*/*.csv"))
for log in logs:
    twin = root / "cluster" / log.relative_to(root / "here")
    here, there = (pd.read_csv(path).drop(columns="seconds") for path in (log, twin))
    pd.testing.assert_frame_equal(here, there, check_exact=True)
print(f"Both jobs were requeued and resumed, and all {len(logs)} logs equal the local ones.")
