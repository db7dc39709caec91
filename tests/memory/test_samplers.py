import numpy as np
import pytest
from helpers import TABLE, run_to, small, training_of
from numpy.testing import assert_allclose

from nec2dqn_tf import Config, UserError
from nec2dqn_tf.memory.samplers import Prioritised


@pytest.mark.parametrize("seed", range(3))
def test_places_are_drawn_in_proportion_to_their_priorities_and_weighed_back(seed):
    random = np.random.default_rng(seed)
    sampler = Prioritised(
        Config(prioritised=True, replay_size=11, batch_size=2, importance_steps=8)
    )
    slots, errors = np.arange(11), 5 * random.random(11)
    sampler.add(slots, slots != 3)
    sampler.update(slots[slots != 3], errors[slots != 3])
    chances = np.where(slots == 3, 0, errors**0.6) / np.delete(errors**0.6, 3).sum()

    places = np.concatenate([sampler.draw(25, 36, 5, random) for _ in range(6_000)])
    assert places.min() >= 25 and places.max() < 36
    assert_allclose(np.bincount(places % 11) / len(places), chances, atol=0.007)
    weights = (10 * chances[:3]) ** -0.7  # β is halfway from 0.4 to 1
    assert_allclose(sampler.weights(slots[:3]), weights / weights.max(), rtol=1e-4)
    sampler.add(slots[3:4], np.array([True]))
    assert sampler.tree[16 + 3] == sampler.tree[16:].max()  # a new one is drawn soon


def test_any_learner_can_take_it_and_sets_the_priorities():
    training = training_of(small(TABLE, prioritised=True, batch_size=8))
    run_to(training, 120)
    replay, sampler = training.replay, training.replay.sampler
    priorities = sampler.state()["priorities"][: len(replay)]
    assert ((priorities > 0) == (replay.slots["after"][: len(replay)] > 0)).all()
    assert len(set(priorities)) > 30
    with pytest.raises(UserError, match="--priority-exponent does not apply to dqn without"):
        Config(agent="dqn", priority_exponent=1)
