"""`python -m nec2dqn_tf` is the `nec2dqn` command."""

import sys

from nec2dqn_tf.cli import main

sys.exit(main())
