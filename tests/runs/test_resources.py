import pytest

from nec2dqn_tf import Config, UserError, envs
from nec2dqn_tf.runs import resources


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """Lay out control groups as the kernel shows them."""
    monkeypatch.setattr(resources, "CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "OWN_CGROUPS", tmp_path / "own")

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")

    return write


def test_a_jobs_limit_counts_though_its_step_has_none(groups):
    groups({"own": "0::/job/step", "job/step/memory.max": "max", "job/memory.max": "9000"})
    groups({"job/step/memory.stat": "anon 10", "job/memory.stat": "anon 1000\nfile 7000"})
    assert resources.available() == 8_000
    with pytest.raises(UserError, match="can have .* lower --replay-size"):
        resources.check(resources.needs(Config(), envs.make(Config())))


def test_a_container_sees_its_own_group_at_the_root(groups):
    groups({"own": "5:cpu:/docker/a\n4:memory:/docker/a", "memory/memory.stat": "total_rss 5"})
    groups({"memory/memory.limit_in_bytes": "500"})
    assert resources.available() == 495


def test_slurms_allowance_counts_without_control_groups(groups, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "100")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "2")
    assert resources.available() < 200 * 2**20


def test_the_weights_and_the_evaluations_are_counted():
    needs = resources.needs(Config(agent="dqn", eval_episodes=1_000), envs.make(Config()))
    assert needs["the networks' widths"] == pytest.approx(8 * 4 * 1_686_528, rel=0.01)
    assert needs["--replay-size"] == 300_000 * (84 * 84 + 24) and needs["--eval-episodes"] > 1e9
