"""JAX against TensorFlow, and the checks of a device. A process has one backend."""

import json
import subprocess
import sys

import pytest
from helpers import TINY_PONG, contents, small, variables

from nec2dqn_tf import backend, cli, train
from nec2dqn_tf.checks import agreement, device
from nec2dqn_tf.cli import flags

OTHER = "tensorflow" if backend.NAME == "jax" else "jax"
IN_THE_OTHER = """
import json, sys
from nec2dqn_tf import cli
from nec2dqn_tf.checks import agreement
assert cli.main(sys.argv[1:]) == 0
print(json.dumps(agreement.figures(["nec2qr-dqn"], "quick")))
"""


def test_a_run_moves_between_backends_whole_and_both_make_the_same_updates(tmp_path):
    config = small("nec2iqn", out=tmp_path, steps=50, max_episode_steps=5, eval_episodes=0)
    words = [sys.executable, "-c", IN_THE_OTHER, "train", *flags.spell(config)]
    theirs = json.loads(subprocess.check_output(words, env=variables(KERAS_BACKEND=OTHER)))
    assert OTHER in json.loads((config.folder / "config.json").read_text())["versions"]
    first_logs, _ = contents(config.folder)
    logs, states = contents(train(config.replace(steps=100)))
    assert logs["episodes.csv"].startswith(first_logs["episodes.csv"])
    optimiser = states["checkpoint.npz"]["agent"]["student"]["optimiser"]
    assert optimiser["iteration"][0] == len(range(40, 100, 4))  # the count's lowest byte

    ours = agreement.figures(["nec2qr-dqn"], "quick")
    assert agreement.compare(ours, theirs)
    theirs["nec2qr-dqn"]["Losses"][-1] *= 1.1
    assert not agreement.compare(ours, theirs)


def test_pong_resumes_exactly_through_the_hand_over_with_a_search_on_the_device():
    settings = dict(max_episode_steps=30, sticky=0.25, batch_size=8, plain_pixels=True)
    config = small(change_step=130, search="device", neighbours=2, **settings, **TINY_PONG)
    exact, training = device.resumes_exactly(config)
    assert exact and training.step == 150 and training.agent.teacher is None


@pytest.mark.skipif(backend.NAME != "tensorflow", reason="it is TensorFlow that is configured")
@pytest.mark.parametrize(
    ("visible", "limit", "said", "calls"),
    [
        (False, None, "CPU", []),
        (True, None, "GPU (Fake)", ["growth", "tf32", "determinism"]),
        (True, 2_048, "GPU (Fake, limited to 2,048 MB)", ["tf32", "determinism"]),
    ],
)
def test_a_callers_own_gpu_settings_are_kept_and_reported(visible, limit, said, calls, monkeypatch):
    import tensorflow as tf

    made, config = [], tf.config
    gpus = [config.PhysicalDevice("/physical_device:GPU:0", "GPU")] * visible
    limits = limit and [config.LogicalDeviceConfiguration(memory_limit=limit)]
    monkeypatch.setattr(config, "get_visible_devices", lambda _: gpus)
    monkeypatch.setattr(config, "get_logical_device_configuration", lambda _: limits)
    for name, stand_in in {
        "get_device_details": lambda _: {"device_name": "Fake"},
        "set_memory_growth": lambda *_: made.append("growth"),
        "enable_tensor_float_32_execution": lambda on: on or made.append("tf32"),
        "enable_op_determinism": lambda: made.append("determinism"),
    }.items():
        monkeypatch.setattr(config.experimental, name, stand_in)
    assert (backend.start(), made) == (said, calls)


@pytest.mark.parametrize("command", ["train", "sweep"])
def test_another_backend_is_refused_before_any_work(command, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    assert cli.main([command, "--preset", "control", "--out", str(tmp_path)]) == 1
    assert "must be tensorflow or jax, got 'torch'" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
