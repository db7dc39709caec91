"""Named sets of settings. A preset overrides an agent's defaults, and a flag overrides both."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    # Table II, which is what `Config` declares.
    "paper": {},
    # Table II, reading the paper's "steps" as frames.
    "paper-frames": dict(
        steps=1_250_000,
        epsilon_steps=250_000,
        change_step=500_000,
        eval_every=12_500,
    ),
    "quick": dict(
        steps=160_000,
        replay_size=100_000,
        change_step=40_000,
        epsilon_steps=20_000,
        learning_starts=3_000,
        eval_every=10_000,
        optimizer="adam",
        optimizer_epsilon=4.8e-3,
        learning_rate=2.5e-4,
        nec_learning_rate=1e-5,
        fresh_targets=True,
        dueling=True,
        target_period=1_000,
        channels=(16, 32, 32),
        kernels=(4, 3, 3),
        strides=(4, 2, 1),
        hidden_size=256,
    ),
    "smoke": dict(
        steps=3_000,
        replay_size=3_000,
        change_step=2_000,
        epsilon_steps=1_500,
        learning_starts=500,
        target_period=500,
        eval_every=1_500,
        eval_episodes=2,
    ),
    "control": dict(
        env="CartPole-v1",
        steps=50_000,
        replay_size=20_000,
        change_step=10_000,
        epsilon_steps=5_000,
        learning_starts=500,
        eval_every=2_500,
        optimizer="adam",
        optimizer_epsilon=1e-4,
        learning_rate=5e-4,
        nec_learning_rate=1e-4,
        fresh_targets=True,
        target_period=250,
        hidden_size=64,
        key_size=16,
        dnd_size=10_000,
    ),
}
