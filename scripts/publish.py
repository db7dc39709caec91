"""Copy the settings and logs of some runs, unedited and without their checkpoints, elsewhere."""

import argparse
import shutil
from pathlib import Path

from nec2dqn_tf.analysis import runs
from nec2dqn_tf.runs import format

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("results", type=Path)
parser.add_argument("destination", type=Path)
parser.add_argument("--no-episodes", action="store_true", help="leave out the training episodes")
options = parser.parse_args()
names = {format.CONFIG, *format.LOGS} - ({format.EPISODES} if options.no_episodes else set())

for folder in runs.find(options.results):
    copy = options.destination / folder.relative_to(options.results)
    copy.mkdir(parents=True, exist_ok=True)
    for name in names:
        if (folder / name).exists():
            shutil.copyfile(folder / name, copy / name)
    print(copy)
