"""The state that a new run starts in: fresh weights or a trained agent's, and demonstrations."""

from pathlib import Path

from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.base import Environment
from nec2dqn_tf.envs.task import Task, film, survey
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.runs import format
from nec2dqn_tf.runs.datasets import Dataset
from nec2dqn_tf.training import Training


def begin(config: Config, environment: Environment) -> tuple[Task, Training]:
    """Return a run at step 0. Its checkpoints hold any demonstrations, so they are read once."""
    task, training = _with_weights(config, environment)
    if config.applies("demonstrations") and config.change_step:
        dataset = Dataset(config, environment)
        training.be_shown(dataset.frames).add(dataset)
    return task, training


def _with_weights(config: Config, environment: Environment) -> tuple[Task, Training]:
    """Trained networks bring the scaling of their input with them."""
    if not config.init_from:
        task = survey(environment, config)
        return task, Training(config, environment, task)
    source = Path(config.init_from).expanduser()
    if format.any_record(source)["plain_pixels"] != config.plain_pixels:
        wanted = "--no-plain-pixels" if config.plain_pixels else "--plain-pixels"
        raise UserError(f"--init-from: {source} was trained with {wanted}, so give that too")
    with format.open_checkpoint(format.agent_file(source)) as state:
        task = Task.from_state(state["task"])
        if difference := task.mismatch(environment):
            raise UserError(f"--init-from: {source} does not fit this environment: {difference}")
        training = Training(config, environment, task._replace(film=film(environment, config)))
        training.agent.start_from(state["training"]["agent"])
    return task, training
