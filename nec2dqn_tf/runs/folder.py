"""Writing a run folder: its lock, its settings, its logs and its checkpoints."""

import json
import platform
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import filelock

from nec2dqn_tf import __version__, checkpoint
from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.config import RESUMABLE, Config
from nec2dqn_tf.errors import UserError
from nec2dqn_tf.runs import format, migrations
from nec2dqn_tf.runs.logs import Log
from nec2dqn_tf.settings import flag

_LIBRARIES = ("keras", "gymnasium", "ale-py", "numpy", "scikit-learn")


class Folder:
    """The folder of one run."""

    def __init__(self, config: Config, path: Path, migrated: State | None = None) -> None:
        self.config, self.path = config, path
        self.migrated = dict(migrated or {})  # what a run of an old format is known to have had
        self.logs = {name: Log(path / name) for name in format.LOGS}
        self.logs[format.EPISODES].columns += format.DIAGNOSTICS
        self.record: dict[str, Any] = {
            "format": format.FORMAT,
            **config.settings(),
            "name": config.run_name,
            "label": config.declaration.label,
            "constants": dict(config.declaration.constants),
        }

    @property
    def resume_command(self) -> str:
        trust = ":" in self.record["agent"] + self.record["env"]
        return f"nec2dqn resume {shlex.quote(str(self.path))}" + (" --trust" if trust else "")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder against other processes, once sure that it is this run's to write."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(self.path / ".lock")
            lock.acquire(blocking=False)
        except filelock.Timeout as error:
            raise UserError(
                f"another process is training in {self.path}. If none is, this file system has "
                f"kept the lock of one that was killed: delete {error.lock_file}"
            ) from None
        except OSError as error:
            raise UserError(f"cannot write to {self.path}: {error.strerror}") from error
        try:
            self._check_same_run()
            yield
        except OSError as error:
            raise UserError(f"the run in {self.path} stopped: {error}") from error
        finally:
            lock.release()

    def write_record(self, backend: str, **facts: Any) -> None:
        """Write config.json."""
        versions = {"nec2dqn-tf": __version__, "python": platform.python_version()}
        versions |= {name: metadata.version(name) for name in (backend, *_LIBRARIES)}
        with checkpoint.replacing(self.path / format.CONFIG) as file:
            text = json.dumps(self.record | facts | {"versions": versions}, indent=2)
            file.write(text.encode() + b"\n")

    def marks(self) -> State:
        """Return how far each log reaches."""
        return {name: log.mark() for name, log in self.logs.items()}

    def cut_logs(self, marks: State) -> None:
        """Cut the logs back to a checkpoint: the rows after it are about to be written again."""
        kept = {name: log.up_to(marks[name]) for name, log in self.logs.items() if name in marks}
        for name, log in self.logs.items():
            lines = kept.get(name, [])
            if name == format.STICKY and len(lines) <= 1:
                log.path.unlink(missing_ok=True)
            else:
                log.write(lines)

    def save(self, state: State) -> None:
        """Write a checkpoint, and keep the one before it."""
        latest, previous = self.path / format.CHECKPOINT, self.path / format.PREVIOUS
        if latest.exists():
            previous.unlink(missing_ok=True)  # now, so that the disk never holds three
        checkpoint.save(latest, self._stamped(state), keep_as=previous)

    def save_best(self, state: State) -> None:
        """Keep the agent with the best evaluation so far."""
        checkpoint.save(self.path / format.BEST, self._stamped(state))

    def _stamped(self, state: State) -> State:
        return {"format": format.FORMAT, "record": json.dumps(self.record), **state}

    def _check_same_run(self) -> None:
        checkpoints, elsewhere = format.checkpoints(self.path), "give another --name or --out"
        logs = [log.path for log in self.logs.values() if log.path.exists()]
        if not checkpoints:
            if any(log.read_bytes().count(b"\n") > 1 for log in logs):
                raise UserError(
                    f"{self.path} holds results but no checkpoint to resume; {elsewhere}"
                )
            if not (self.path / format.CONFIG).exists():
                return
        elif not (self.path / format.CONFIG).exists() and not format.saved_record(self.path):
            raise UserError(
                f"{self.path} has lost its {format.CONFIG}, and its checkpoint does not say what "
                f"its settings were; put the file back, or {elsewhere}"
            )
        written = format.any_record(self.path)
        before = format.saved_record(self.path) or written
        # Where its own id is asked for again, an old run may have had another environment.
        if before["format"] == 1 and checkpoints and before["env"] == self.record["env"]:
            before |= migrations.environment_settings(self.config, checkpoints[0])
        before |= self.migrated
        if changed := self._changes(before):
            raise UserError(
                f"{self.path} was run with other settings: {'; '.join(changed)}. "
                f"To go on with it as it was: {self.resume_command}. For a new run, {elsewhere}."
            )

    def _changes(self, before: dict[str, Any]) -> list[str]:
        now = json.loads(json.dumps(self.record))
        # An agent's own setting that was declared since had its default.
        was = {name: each.default for name, each in self.config.declaration.own.items()}
        was = json.loads(json.dumps(was)) | before.get("constants", {}) | before
        changed = [
            f"{flag(name)} was {was[name]}, not {value}"
            for name, value in format.settings_of(now).items()
            if name not in RESUMABLE and None not in (value, was[name]) and was[name] != value
        ]
        return changed + [
            f"the agent's {name} was {was[name]}, not {value}"
            for name, value in now["constants"].items()
            if name in before.get("constants", {}) and before["constants"][name] != value
        ]
