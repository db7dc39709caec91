"""Train an agent, by default the paper's NEC2DQN on Pong. The same as `nec2dqn train`."""

import sys

from nec2dqn_tf.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
