"""Train for a few hundred steps on each game of the NDQFN supplement, and check that it resumes."""

import argparse

import numpy as np

from nec2dqn_tf import Config, backend, envs
from nec2dqn_tf.analysis.human import REFERENCE_SCORES
from nec2dqn_tf.envs.task import survey
from nec2dqn_tf.training import Training

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("games", nargs="*", default=REFERENCE_SCORES)
parser.add_argument("--agent", default="ndqfn-dpe")
options = parser.parse_args()
backend.start()

for game in options.games:
    config = Config(
        agent=options.agent,
        env=f"ALE/{game}-v5",
        steps=300,
        max_episode_steps=120,
        learning_starts=0,
        replay_size=1_000,
        batch_size=8,
        channels=(8, 8),
        kernels=(4, 3),
        strides=(4, 3),
        hidden_size=16,
    )
    environment = envs.make(config)
    training = Training(config, environment, survey(environment, config))
    losses = [
        r.diagnostics["student_loss"] for r in training.steps() if "student_loss" in r.diagnostics
    ]
    repeats = training.restore(training.state())
    print(
        f"{game}: {environment.actions} actions, {len(losses)} updates, loss {np.mean(losses):.3g}"
    )
    if not repeats:
        raise SystemExit(f"{game} did not repeat its episode")
print(f"All {len(options.games)} games trained.")
