"""Copy the settings and logs of some runs, unedited and without their checkpoints, elsewhere."""

import argparse
import shutil
from pathlib import Path

from nec2dqn_tf.analysis import runs
from nec2dqn_tf.runs import format

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("results", type=Path)
parser.add_argument("destination", type=Path)
options = parser.parse_args()

for folder in runs.find(options.results):
    copy = options.destination / folder.relative_to(options.results)
    copy.mkdir(parents=True, exist_ok=True)
    for name in (format.CONFIG, *format.LOGS):
        if (folder / name).exists():
            shutil.copyfile(folder / name, copy / name)
    print(copy)
