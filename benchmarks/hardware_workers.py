"""Runs the hardware check's rows in processes that can be replaced.

A kernel that faults spoils its process's CUDA context for good, and one that hangs
never returns. Either way only its own row is lost. Several workers prepare inputs and
judge answers at once, which takes longer than the timing, but take turns on the GPU.
"""

import contextlib
import faulthandler
import multiprocessing
import queue
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from multiprocessing.connection import Connection

_TAKE_TURN, _END_TURN, _DONE = "take turn", "end turn", "done"


@dataclass
class Row:
    """What is known so far of one workload or layer."""

    name: str
    # Of a call, by the fastest right form of each contender.
    microseconds: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


class Link:
    """A task's row, and its line to the process that started it."""

    def __init__(self, connection: Connection, row: Row) -> None:
        self._connection, self.row = connection, row

    def report(self) -> None:
        """Keeps the row as it is now, whatever becomes of this process."""
        self._connection.send(self.row)

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """No other worker uses the GPU in this block."""
        self._connection.send(_TAKE_TURN)
        self._connection.recv()
        try:
            yield
        finally:
            self._connection.send(_END_TURN)

    @contextlib.contextmanager
    def attempt(self, what: str = "") -> Iterator[None]:
        """Adds an exception to the row's failures, and goes on."""
        try:
            yield
        except Exception as error:
            # After a fault, all later attempts fail for the same reason.
            if not self.row.failures:
                traceback.print_exc(limit=-4, chain=False)
            summary = f"{type(error).__name__}: {error}".partition("\n")[0]
            self.row.failures.append(f"{what}: {summary}" if what else summary)
        self.report()


@dataclass(frozen=True)
class Task:
    name: str
    # It goes to the worker by pickle.
    run: Callable[[Link], None]


def _serve(connection: Connection) -> None:
    faulthandler.enable()
    with contextlib.suppress(EOFError, KeyboardInterrupt):
        while True:
            task = connection.recv()
            link = Link(connection, Row(task.name))
            with link.attempt():
                task.run(link)
            connection.send(_DONE)


class _Worker:
    def __init__(self) -> None:
        # A forked process cannot use CUDA.
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()

    def dismiss(self) -> None:
        """An idle worker then ends by itself."""
        self._connection.close()

    def stop(self, grace_seconds: float = 0) -> None:
        self._process.join(grace_seconds)
        self._process.kill()
        # A process that is stuck in the driver may outlive even that.
        self._process.join(10)

    def run(self, task: Task, gpu: threading.Lock, patience: float) -> Row:
        """Stops this worker if the row has a failure."""
        row = Row(task.name)
        with contextlib.ExitStack() as turn:
            try:
                self._connection.send(task)
                while (message := self._receive(patience)) != _DONE:
                    if isinstance(message, Row):
                        row = message
                    elif message == _TAKE_TURN:
                        turn.enter_context(gpu)
                        self._connection.send(None)
                    else:
                        turn.close()
            except TimeoutError:
                row.failures.append(f"no progress in {patience:g} seconds")
            except (EOFError, OSError):
                self.stop(grace_seconds=10)
                row.failures.append(f"crashed with status {self._process.exitcode}")
            if row.failures:
                self.stop()
        return row

    def _receive(self, patience: float) -> object:
        if not self._connection.poll(patience):
            raise TimeoutError
        return self._connection.recv()


class Workers:
    def __init__(self, count: int) -> None:
        self._threads = ThreadPoolExecutor(count)
        self._idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
        self._gpu = threading.Lock()

    def run(self, tasks: Sequence[Task], patience: float) -> Iterator[tuple[int, Row]]:
        """Yields each task's position and row as soon as it ends.

        A task that sends nothing for `patience` seconds has failed.
        """
        positions = {
            self._threads.submit(self._run, task, patience): position
            for position, task in enumerate(tasks)
        }
        for future in as_completed(positions):
            yield positions[future], future.result()

    def _run(self, task: Task, patience: float) -> Row:
        try:
            worker = self._idle.get_nowait()
        except queue.Empty:
            worker = _Worker()
        row = worker.run(task, self._gpu, patience)
        if not row.failures:
            self._idle.put(worker)
        return row

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        idle = [self._idle.get() for _ in range(self._idle.qsize())]
        for worker in idle:
            worker.dismiss()
        for worker in idle:
            worker.stop(grace_seconds=10)
