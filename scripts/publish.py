"""Copy the settings and logs of some runs, unedited and without their checkpoints, elsewhere."""

import argparse
import shutil
from pathlib import Path

from nec2dqn_tf import layout
from nec2dqn_tf.analysis import runs

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("results", type=Path)
parser.add_argument("destination", type=Path)
options = parser.parse_args()

for folder in runs.find(options.results):
    copy = options.destination / folder.relative_to(options.results)
    copy.mkdir(parents=True, exist_ok=True)
    for name in (layout.CONFIG, *layout.COLUMNS):
        shutil.copyfile(folder / name, copy / name)
    print(copy)
