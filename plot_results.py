"""Draw the paper's Figures 4 and 5 from a folder of runs. The same as `nec2dqn plot`."""

import sys

from nec2dqn_tf.cli import main

if __name__ == "__main__":
    sys.exit(main(["plot", *sys.argv[1:]]))
