"""Jobs that fit the model, run side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor

from bayes_horizon.parallel import Failure, run_jobs
from bayes_horizon.results import Progress


def run_refits[T](
    jobs: Sequence[Callable[[], T]], executor: Executor | None, progress: Progress, stage: str
) -> list[T | Failure]:
    """`run_jobs`, with the kernel compiled first, so that each worker finds it in the cache."""
    from bayes_horizon.model.kernel.cache import load_kernel

    load_kernel(progress)
    return run_jobs(jobs, executor, progress, stage)
