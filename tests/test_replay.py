from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nec2dqn_tf import Config
from nec2dqn_tf.replay import Replay


@pytest.mark.parametrize("seed", range(10))
def test_samples_match_a_plain_list_of_transitions(seed):
    """Frames are numbered, so a stack across an episode's end or the write position would show."""
    random, n, capacity = np.random.default_rng(seed), 3, 30
    world = SimpleNamespace(history=4, frame_shape=(1,))
    replay = Replay(Config(replay_size=capacity, batch_size=4, n_step=n), world)
    expected, first = {}, 0
    for length in random.integers(1, 40 if seed % 2 else 9, 12):
        frames = np.arange(first, first + length + 1, dtype="f")[:, None]
        rewards, returns = random.normal(size=(2, length))
        discounts = random.choice([0, 0.5, 0.5, 0.5], length)
        actions = random.integers(6, size=length)
        replay.append(
            SimpleNamespace(frames=frames, actions=actions, rewards=rewards), discounts, returns
        )
        stacks = [[first + max(t - back, 0) for back in (3, 2, 1, 0)] for t in range(length + 1)]
        for t in range(length):
            end = min(t + n, length)
            reward = sum(np.prod(discounts[t:j]) * rewards[j] for j in range(t, end))
            figures = [actions[t], returns[t], reward, np.prod(discounts[t:end])]
            expected[first + t] = [*stacks[t], *figures, *stacks[end]]
        first += length + 1

        batch = replay.sample(600, random)
        rows = np.column_stack([batch.states[..., 0], *batch[1:5], batch.next_states[..., 0]])
        assert_allclose(rows, [expected[int(frame)] for frame in rows[:, 3]], atol=1e-6)
        assert set(rows[:, 3]) == {t for t, row in expected.items() if row[0] >= first - capacity}
