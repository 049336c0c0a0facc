"""Many fits at once, on any `concurrent.futures.Executor`."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from bayes_horizon.results import Progress, no_progress


@dataclass(frozen=True)
class Failure:
    """What a job gives in place of its result if it raised, or if its worker died."""

    reason: str


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_jobs[T](
    jobs: Sequence[Callable[[], T]],
    executor: Executor | None = None,
    progress: Progress = no_progress,
    stage: str = "Refitting",
) -> list[T | Failure]:
    """The result of each picklable job, in order. Local processes run them by default."""
    with ExitStack() as stack:
        executor = executor or stack.enter_context(local_processes())
        futures = [executor.submit(job) for job in jobs]
        for future in futures:
            stack.callback(future.cancel)
        progress(stage, 0)
        for done, _ in enumerate(as_completed(futures), 1):
            progress(stage, done / len(futures))
        return [
            Failure(f"{type(error).__name__}: {error}")
            if (error := future.exception())
            else future.result()
            for future in futures
        ]


@contextmanager
def local_processes() -> Iterator[Executor]:
    """One worker process for each core. An interruption ends them at once."""
    before = set(multiprocessing.active_children())
    # A forked child would inherit the sampler's threads in a broken state.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(available_cores(), context, _leave_ctrl_c_to_parent) as executor:
        try:
            yield executor
        except BaseException:
            for worker in set(multiprocessing.active_children()) - before:
                worker.terminate()
            raise


def _leave_ctrl_c_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
