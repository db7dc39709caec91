import json
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from helpers import TABLE, TINY_PONG, small
from numpy.testing import assert_allclose

from nec2dqn_tf import UserError, checkpoint, cli, evaluate, load, train

PLAIN_KERAS = """
import json, sys
sys.modules["nec2dqn_tf"] = None
import keras, numpy as np
for path in sys.argv[1:]:
    model = keras.saving.load_model(path + ".keras", safe_mode=True)
    np.testing.assert_allclose(model(np.load(path + ".npy")), np.load(path + "-q.npy"), atol=1e-5)
"""


def test_a_loaded_agent_answers_without_reading_the_replay(tmp_path, monkeypatch):
    folder = train(small("nec2qr-dqn", out=tmp_path, steps=100, eval_episodes=0))
    read, get = [], checkpoint._array
    monkeypatch.setattr(checkpoint, "_array", lambda z, name: read.append(name) or get(z, name))
    agent = load(folder)
    assert read and not any("replay" in name for name in read)
    batch = np.random.default_rng(0).normal(size=(300, 4)) / 10
    q = agent.q_values(batch)
    assert_allclose(q[[0, 299]], [agent.q_values(batch[0]), agent.q_values(batch[299])], atol=1e-5)
    assert agent.act(batch).tolist() == q.argmax(axis=1).tolist()
    assert agent.quantiles([0, 0, 0, 0], [0.1, 0.5, 0.9]).shape == (2, 3)
    with pytest.raises(UserError, match=r"shape \(4,\)"):
        agent.q_values([0, 0])
    with pytest.raises(UserError, match="between 0 and 1"):
        agent.quantiles([0, 0, 0, 0], [50])

    import keras

    assert cli.main(["export", str(folder), str(tmp_path / "a.keras")]) == 0
    assert_allclose(keras.saving.load_model(tmp_path / "a.keras")(batch), q, atol=1e-4)


def test_memories_are_the_returns_that_the_teachers_q_rests_on(tmp_path):
    settings = dict(gamma=0.5, n_step=5, learning_starts=999, epsilon_final=1, neighbours=3)
    agent = load(train(small("nec", env="Chain-v0", out=tmp_path, steps=100, **settings)))
    table = agent.memories(3)
    q = (table.weight * table["return"]).groupby(table.action).sum()
    assert_allclose(q, agent.q_values(3), rtol=1e-5)
    nearest = table.groupby("action").first()
    assert nearest["return"].tolist() == [1, 1] and (nearest.step % 5).tolist() == [3, 3]


def test_act_and_evaluate_play_as_the_run_did(tmp_path):
    settings = dict(env=lambda: gym.make("Limited-v0"), plain_pixels=True, learning_rate=0.01)
    config = small(TABLE, out=tmp_path, **settings)
    agent = load(train(config), trust=True)
    env, score = gym.make("Limited-v0"), 0
    observation, _ = env.reset()
    for _ in range(3):
        observation, reward, *_ = env.step(agent.act(observation))  # its actions are 5 and 6
        score += reward
    logged = pd.read_csv(config.folder / "evaluations.csv").score.tolist()[-2:]
    assert evaluate(agent, 2, env=config.env) == logged == [score] * 2
    with pytest.raises(UserError, match="cannot be imported"):
        evaluate(agent)
    with pytest.raises(UserError, match="not the one that this agent knows"):
        evaluate(agent, env="CartPole-v1")
    with pytest.raises(UserError, match="at most 1,000"):
        evaluate(agent, 10**8)
    with pytest.raises(UserError, match="no memories"):
        agent.memories(0)


def test_exports_open_in_plain_keras_and_safe_mode(tmp_path):
    cases = {
        "pong": small(**TINY_PONG, change_step=1, dueling=True),
        "grid": small("double-dqn", env="BoolGrid-v0"),
        "iqn": small("iqn"),
        "ndqfn": small("ndqfn-dpe"),
    }
    for name, config in cases.items():
        folder = train(config.replace(out=tmp_path, steps=2, eval_episodes=0))
        assert cli.main(["export", str(folder), str(tmp_path / f"{name}.keras")]) == 0
        env = gym.make("StackedPong-v0" if name == "pong" else config.env)
        batch = np.array([env.reset(seed=seed)[0] for seed in range(2)])
        np.save(tmp_path / name, batch)
        np.save(tmp_path / f"{name}-q", load(folder).q_values(batch))
    subprocess.run([sys.executable, "-c", PLAIN_KERAS, *cases], cwd=tmp_path, check=True)


def test_opening_a_run_imports_nothing_that_it_names(tmp_path):
    record = {"format": 2, **small().settings(), "agent": "their_module:Agent"}
    (tmp_path / "config.json").write_text(json.dumps(record))
    with pytest.raises(UserError, match="--trust"):
        load(tmp_path)
    record |= {"agent": "nec2dqn", "env": "their_module:make"}
    (tmp_path / "config.json").write_text(json.dumps(record))
    for command in ("resume", "play"):
        assert cli.main([command, str(tmp_path)]) == 1
    assert "their_module" not in sys.modules
