import keras
import numpy as np
import pytest
from helpers import TABLE, small
from numpy.testing import assert_allclose

from nec2dqn_tf import Config, UserError, cli, load, train
from nec2dqn_tf.agents.mfec import Table
from nec2dqn_tf.studies import plan


def test_a_match_gives_its_best_return_and_anything_else_the_neighbours_mean():
    table = Table(Config(agent="mfec"), key_size=1, count=2)
    table.write(np.array([[1], [2], [9], [1], [1]], "f"), np.array([3, 10, 50, 4, 0]))
    assert_allclose(table.lookup(np.array([[1], [1.1], [8]], "f")).q, [4, 7, 30])


@pytest.mark.parametrize("env", ["CartPole-v1", "BoolGrid-v0"])
def test_it_teaches_any_learner_and_is_exported_with_it(env, tmp_path):
    settings = dict(env=env, teacher="mfec", steps=60, learning_starts=99, eval_episodes=0)
    agent = load(folder := train(small("dqn", out=tmp_path, **settings)))
    assert agent.config.declaration.label == "MFEC → DQN" and agent.agent.share == 0.6
    assert cli.main(["export", str(folder), str(tmp_path / "a.keras")]) == 0
    batch = np.array([agent.observations.space.sample() for _ in range(4)]).clip(-1, 1)
    exported = keras.saving.load_model(tmp_path / "a.keras")
    assert_allclose(exported(batch), agent.q_values(batch), rtol=1e-4, atol=1e-4)


def test_a_teacher_brings_its_settings_and_an_agent_has_only_one():
    taught = Config(agent=TABLE, teacher="nec", key_size=8)
    assert taught.applies("change_step") and not taught.applies("projection_size")
    for settings in (dict(teacher="mfec"), dict(agent="mfec", batch_size=8)):
        with pytest.raises(UserError, match="does not apply"):
            Config(**settings)
    vary = {"teacher": ["none", "nec", "mfec"]}
    runs = plan.of(None, dict(agent="dqn", preset="control", change_step=9), {}, vary).needs
    assert [config.settings()["change_step"] for config in runs] == [None, 9, 9]
