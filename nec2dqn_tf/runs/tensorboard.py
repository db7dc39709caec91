"""The logs again, as TensorBoard events. It needs the `tensorboard` extra."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean

from nec2dqn_tf.runs.folder import Folder

Board = Callable[[str, int, list[dict[str, float]]], None]


def open_board(folder: Folder, first_step: int, stack: ExitStack) -> Board | None:
    """Return a function that records the mean of some rows of a log, if the run asks for one."""
    if not folder.config.tensorboard:
        return None
    from tensorboard.compat.proto import event_pb2, summary_pb2
    from tensorboard.summary.writer.event_file_writer import EventFileWriter

    writer = EventFileWriter(str(folder.path / "tensorboard"), flush_secs=10)
    stack.callback(writer.close)

    def add(step: int, **content: object) -> None:
        writer.add_event(event_pb2.Event(wall_time=time.time(), step=step, **content))

    def record(log: str, step: int, rows: list[dict[str, float]]) -> None:
        summary = summary_pb2.Summary()
        for name in rows[0]:
            mean = fmean(row[name] for row in rows)
            summary.value.add(tag=f"{Path(log).stem}/{name}", simple_value=mean)
        add(step, summary=summary)

    # This tells TensorBoard to drop whatever a killed run wrote after its last checkpoint.
    add(first_step + 1, session_log=event_pb2.SessionLog(status=event_pb2.SessionLog.START))
    return record
