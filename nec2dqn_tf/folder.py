"""Writing a run folder: its lock, its settings, its logs and its checkpoint."""

import json
import os
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata

import filelock

from nec2dqn_tf import __version__, checkpoint, layout
from nec2dqn_tf.checkpoint import State
from nec2dqn_tf.config import RESUMABLE, Config, flag
from nec2dqn_tf.errors import UserError

_LIBRARIES = ("keras", "gymnasium", "ale-py", "numpy", "scikit-learn")


class Folder:
    """The folder of one run."""

    def __init__(self, config: Config) -> None:
        self.config, self.path = config, config.folder
        self.checkpoint = self.path / layout.CHECKPOINT

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder against other processes, once sure that it is this run's to write."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(self.path / ".lock")
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise UserError(f"another process is training in {self.path}") from None
        except OSError as error:
            raise UserError(f"cannot write to {self.path}: {error.strerror}") from error
        try:
            self._check_same_run()
            yield
        except OSError as error:
            raise UserError(f"the run in {self.path} stopped: {error}") from error
        finally:
            lock.release()

    def write_record(self, backend: str, device: str, steps: int) -> None:
        """Write config.json."""
        versions = {"nec2dqn-tf": __version__, "python": platform.python_version()}
        record = {
            "format": layout.FORMAT,
            **self.config.settings(),
            "steps": steps,
            "name": self.config.run_name,
            "device": device,
            "versions": versions
            | {name: metadata.version(name) for name in (backend, *_LIBRARIES)},
        }
        with checkpoint.replacing(self.path / layout.CONFIG) as file:
            file.write(json.dumps(record, indent=2).encode() + b"\n")

    def begin_logs(self) -> None:
        """Write the logs' headers."""
        for log, columns in layout.COLUMNS.items():
            (self.path / log).write_bytes(",".join(columns).encode() + b"\n")

    def append(self, log: str, *rows: Mapping[str, float]) -> None:
        """Add rows to a log in one write. A figure that a row lacks is left empty."""
        columns = layout.COLUMNS[log]
        lines = (",".join(_cell(name, row.get(name)) for name in columns) + "\n" for row in rows)
        with (self.path / log).open("ab") as file:
            file.write("".join(lines).encode())

    def save(self, state: State) -> None:
        """Write a checkpoint, noting how long the logs are."""
        lengths = {}
        for log in layout.COLUMNS:
            with (self.path / log).open("ab") as file:
                os.fsync(file.fileno())
                lengths[log] = file.tell()
        checkpoint.save(self.checkpoint, {"format": layout.FORMAT, "logs": lengths, **state})

    def cut_logs(self, state: State) -> None:
        """Cut the logs back to a checkpoint: the rows after it are about to be written again."""
        kept = {}
        for log, length in state["logs"].items():
            if log not in layout.COLUMNS:
                raise UserError(f"the checkpoint {self.checkpoint} is damaged: it names {log!r}")
            kept[log] = (self.path / log).read_bytes()[:length]
            if len(kept[log]) < length or not kept[log].endswith(b"\n") or b"\r" in kept[log]:
                raise UserError(
                    f"{self.path / log} was changed or cut short; put the original back"
                )
        for log, text in kept.items():
            os.truncate(self.path / log, len(text))

    def _check_same_run(self) -> None:
        elsewhere = "give another --name or --out"
        if (self.path / layout.CONFIG).exists():
            before = layout.read_record(self.path)
            now = json.loads(json.dumps(self.config.settings()))
            changed = [
                f"{flag(name)} was {before[name]}, not {value}"
                for name, value in now.items()
                if name not in RESUMABLE and None not in (value, before.get(name))
                if before[name] != value
            ]
            if changed:
                raise UserError(
                    f"{self.path} was run with other settings: {'; '.join([*changed, elsewhere])}"
                )
        logs = [self.path / log for log in layout.COLUMNS if (self.path / log).exists()]
        if not self.checkpoint.exists() and any(log.read_bytes().count(b"\n") > 1 for log in logs):
            raise UserError(f"{self.path} holds results but no checkpoint to resume; {elsewhere}")


def _cell(name: str, value: float | None) -> str:
    if value is None:
        return ""
    digits = 5 if name in layout.DIAGNOSTICS and name != "dictionary_size" else 12
    return f"{value:.{digits}g}"
