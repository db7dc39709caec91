from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nec2dqn_tf import Config
from nec2dqn_tf.memory.replay import Replay


@pytest.mark.parametrize("seed", range(10))
def test_samples_match_a_plain_list_of_transitions(seed):
    """Frames are numbered, so a stack across an episode's end or the write position would show."""
    random, n, capacity = np.random.default_rng(seed), 3, 30
    seen = SimpleNamespace(history=4, frame_shape=(1,), state_shape=(4, 1), dtype="f")
    replay = Replay(Config(replay_size=capacity, batch_size=4, n_step=n), seen)
    expected, first = {}, 0
    for length in random.integers(1, 40 if seed % 2 else 9, 12):
        frames = np.arange(first, first + length + 1, dtype="f")[:, None]
        rewards, returns = random.normal(size=(2, length))
        discounts = random.choice([0, 0.5, 0.5, 0.5], length)
        actions = random.integers(6, size=length)
        # Some episodes are stored in two pieces, the first of which looks n steps ahead.
        cut = random.integers(1, length - n) if seed % 3 and length > n + 1 else 0
        for start, stop, end in [(0, cut, cut + n)] * bool(cut) + [(cut, length, length)]:
            so_far = dict(frames=frames[: end + 1], actions=actions[:end], rewards=rewards[:end])
            episode = SimpleNamespace(stored=start, **so_far)
            places = replay.append(episode, discounts[start:end], returns[start:stop])
            assert places.tolist() == list(range(first + start, first + stop))
            assert replay.sample(100, random).states.max() < first + stop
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
