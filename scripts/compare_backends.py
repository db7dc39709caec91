"""Give every agent the same weights and batches, and compare what two backends make of them.

Run it once to write a file, and then with `--check` under the other backend.
"""

import argparse
import json
import sys
from pathlib import Path

from nec2dqn_tf import backend
from nec2dqn_tf.agents import catalogue
from nec2dqn_tf.checks import agreement

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file", type=Path)
parser.add_argument("--check", action="store_true", help="compare with the file")
parser.add_argument("--preset", default="paper")
parser.add_argument("--agents", nargs="+", default=["nec2dqn", "nec", *catalogue.LEARNERS])
options = parser.parse_args()

print(f"Using the {backend.start()}")
ours = agreement.figures(options.agents, options.preset)
if not options.check:
    options.file.write_text(json.dumps(ours))
elif not agreement.compare(ours, json.loads(options.file.read_text())):
    sys.exit(f"A relative difference is over {agreement.TOLERANCE}.")
