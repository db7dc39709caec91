"""Minari datasets: reading one as demonstrations, and recording one from a saved agent."""

import copy
import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import utils as batches

from nec2dqn_tf.config import Config
from nec2dqn_tf.envs.adapter import Gymnasium
from nec2dqn_tf.envs.atari import FRAME_SKIP, Atari, stock_game
from nec2dqn_tf.envs.base import Environment, Episode, Trajectory
from nec2dqn_tf.envs.observations import Observations
from nec2dqn_tf.errors import UserError, require
from nec2dqn_tf.memory.replay import slot_type
from nec2dqn_tf.naming import name_of
from nec2dqn_tf.runs import resources


class Dataset:
    """The dataset that `--demonstrations` names, once it is known to be of the run's task."""

    def __init__(self, config: Config, environment: Environment) -> None:
        require("minari", extra="minari")
        from minari.dataset.minari_storage import MinariStorage

        self.config, self.environment, self.seen = config, environment, environment.observations
        folder = _find(config.demonstrations)
        with self._reading():
            metadata = MinariStorage.read_raw_metadata(folder)
            # Without these, Minari would run whatever code the dataset names as its environment.
            if not (metadata.get("observation_space") and metadata.get("action_space")):
                raise ValueError("it does not describe its spaces")
            self.storage = MinariStorage.read(folder)
            self.episodes, steps = (int(metadata[f"total_{n}"]) for n in ("episodes", "steps"))
            if min(self.episodes, steps) < 1:
                raise ValueError("it has no steps")
            difference = self._difference(json.loads(metadata.get("env_spec") or "{}"))
        if difference:
            raise UserError(f"{config.demonstrations} is of another environment: {difference}")
        self.frames = steps + self.episodes
        needs = {"the demonstrations' length": self.frames * slot_type(self.seen).itemsize}
        resources.check(resources.needs(config, environment) | needs)

    def __iter__(self) -> Iterator[Trajectory]:
        with self._reading():
            frames = 0
            for episode in self.storage.get_episodes(range(self.episodes)):
                trajectory = self._trajectory(episode)
                frames += len(trajectory.frames)
                yield trajectory
            if frames != self.frames:
                raise ValueError("its episodes do not have the number of steps that it states")

    def _difference(self, spec: dict[str, Any]) -> str:
        """Say how the dataset's environment differs from the run's, if it does."""
        ours, space = self.environment, self.storage.observation_space
        if isinstance(ours, Gymnasium):
            own = ours.env.spec
            if (
                spec
                and own
                and (spec["id"], _options(spec["kwargs"])) != (own.id, _options(own.kwargs))
            ):
                return f"{_named(spec['id'], spec['kwargs'])}, not {_named(own.id, own.kwargs)}"
            wanted = ours.env.observation_space
            boxes = isinstance(space, gym.spaces.Box) and isinstance(wanted, gym.spaces.Box)
            fits = space.shape == wanted.shape if boxes else space == wanted
        else:
            if spec and stock_game(spec["id"]) != stock_game(str(self.config.env)):
                return f"{spec['id']}, not {self.config.env}"
            skip = spec and not spec["additional_wrappers"] and spec["kwargs"].get("frameskip")
            if skip and skip != FRAME_SKIP:
                return f"its frameskip is {skip}, not {FRAME_SKIP}"
            self.seen, wanted = Observations(space), self.seen.space
            fits = self.seen.frame_shape == wanted.shape and self.seen.dtype == "uint8"
        if not fits:
            return f"its observations are {space}, not {wanted}"
        actions = gym.spaces.Discrete(ours.actions, start=ours.first_action)
        theirs = self.storage.action_space
        return "" if theirs == actions else f"its actions are {theirs}, not {actions}"

    def _trajectory(self, episode: dict[str, Any]) -> Trajectory:
        actions = np.ravel(episode["actions"]) - self.environment.first_action
        rewards, terminals = np.ravel(episode["rewards"]), np.ravel(episode["terminations"]) != 0
        space = batches.batch_space(self.storage.observation_space, 1)
        frames = [self.seen.frame(x) for x in batches.iterate(space, episode["observations"])]
        which = f"episode {episode['id']}"
        if not 0 < len(frames) - 1 == len(actions) == len(rewards) == len(terminals):
            raise ValueError(f"{which} has {len(frames)} observations for {len(actions)} actions")
        if not np.isin(actions, np.arange(self.environment.actions)).all():
            raise ValueError(f"{which} has an action that the environment does not")
        if not (np.isfinite(rewards).all() and all(np.isfinite(x).all() for x in frames)):
            raise ValueError(f"{which} has a reward or an observation that is not finite")
        if self.environment.stock_game:
            rewards = rewards.clip(-1, 1) if self.config.clip_rewards else rewards
            lives = (episode["infos"] or {}).get("lives", ())
            if self.config.life_ends_return and len(lives) == len(frames):
                terminals |= np.diff(np.array(lives, int)) < 0
        return Trajectory(frames, actions.tolist(), rewards.tolist(), terminals.tolist())

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except ImportError as error:  # Minari's other formats need other libraries
            raise UserError(f"cannot read {self.config.demonstrations}: {error}") from error
        except Exception as error:  # Minari and h5py raise many kinds, assertions among them
            why = error if type(error) is ValueError else repr(error)
            raise UserError(
                f"the dataset {self.config.demonstrations} is damaged: {why}"
            ) from error


class Recorder:
    """Notes what some episodes see as they are played, and then writes them as a dataset."""

    def __init__(self, episodes: Sequence[Episode], config: Config) -> None:
        self.episodes, self.config = episodes, config
        self.seen: list[list[tuple[Any, float, int]]] = [[] for _ in episodes]

    @staticmethod
    def check(folder: Path) -> None:
        """Refuse a folder that could not be written, before any long work."""
        require("minari", extra="minari")
        if folder.exists():
            raise UserError(f"{folder} exists already, and a dataset is never overwritten")
        if not folder.parent.is_dir():
            raise UserError(f"cannot write {folder}: there is no folder {folder.parent}")

    def note(self) -> None:
        """Look at each episode that has moved on."""
        for episode, seen in zip(self.episodes, self.seen, strict=True):
            if len(seen) == len(episode.actions):
                game = episode.environment
                lives = game.ale.lives() if isinstance(game, Atari) else 0
                seen.append((copy.deepcopy(game.observation), episode.score, lives))

    def write(self, folder: Path) -> None:
        """Write the episodes, with their pictures as they are rather than as lossy JPEG."""
        import minari
        from minari.data_collector import EpisodeBuffer
        from minari.dataset.minari_storage import MinariStorage

        self.note()
        game = self.episodes[0].environment
        env = game.env if isinstance(game, Gymnasium) else _gymnasiums_atari(self.config)
        space, name = env.observation_space, re.sub(r"[^-\w]", "_", folder.name)
        # Gymnasium saves an environment's class only by its name.
        spec = env.spec and replace(
            env.spec, entry_point=name_of(env.spec.entry_point), vector_entry_point=None
        )
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            (made := Path(scratch, "dataset").absolute()).mkdir()  # Minari fails on a relative one
            storage = MinariStorage.new(
                made / "data", space, env.action_space, spec, jpeg_encoding=False
            )
            name += "" if re.search(r".-v\d+$", name) else "-v0"
            about = dict(dataset_id=name, algorithm_name=self.config.declaration.label)
            storage.update_metadata(about | dict(minari_version=minari.__version__))
            for episode, seen in zip(self.episodes, self.seen, strict=True):
                observations, scores, lives = zip(*seen, strict=True)
                room: Any = batches.create_empty_array(space, len(seen))
                last = np.arange(len(episode.actions)) == len(episode.actions) - 1
                columns: dict[str, Any] = dict(
                    observations=batches.concatenate(space, observations, room),
                    actions=np.add(episode.actions, game.first_action),
                    rewards=np.diff(scores) if game.stock_game else np.array(episode.rewards),
                    terminations=last & episode.terminals[-1],
                    truncations=last & (not episode.terminals[-1]),
                    infos={"lives": np.array(lives)} if game.stock_game else None,
                )
                storage.update_episodes([EpisodeBuffer(**columns)])
            made.rename(folder)


def _find(name: str) -> Path:
    """Return the folder with the metadata, given it, the dataset's folder, or Minari's id."""
    from minari.storage import get_dataset_path

    given = Path(name).expanduser()
    root = given if given.exists() else get_dataset_path(name)
    for folder in (root / "data", root):
        if (folder / "metadata.json").is_file():
            return folder
    raise UserError(
        f"--demonstrations: {name} is neither a Minari dataset's folder, which holds "
        "data/metadata.json, nor the id of one that `minari download` has fetched"
    )


def _options(kwargs: dict[str, Any]) -> dict[str, Any]:
    """An environment's arguments as JSON gives them back, but for how it is drawn."""
    return json.loads(
        json.dumps({k: v for k, v in kwargs.items() if k != "render_mode"}, default=str)
    )


def _named(env_id: str, kwargs: dict[str, Any]) -> str:
    return " ".join([env_id, *(f"{key}={value}" for key, value in _options(kwargs).items())])


def _gymnasiums_atari(config: Config) -> gym.Env[Any, Any]:
    """The nearest that Gymnasium has to our protocol, so that others can make the game again."""
    options = dict(frameskip=1, repeat_action_probability=config.sticky, **config.env_kwargs)
    return gym.wrappers.AtariPreprocessing(gym.make(str(config.env), **options))
