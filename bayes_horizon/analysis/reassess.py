"""Every agent's horizon and flags, had the data or the model been a little different."""

from collections.abc import Mapping
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

from bayes_horizon import fitting
from bayes_horizon.analysis.flags import Assessment, assess
from bayes_horizon.analysis.refits import run_refits
from bayes_horizon.data.dataset import Dataset
from bayes_horizon.fitting import Fit
from bayes_horizon.model.design import Design
from bayes_horizon.model.spec import Spec
from bayes_horizon.parallel import Failure
from bayes_horizon.results import Note, Progress


class Reassessed(NamedTuple):
    """A refit that failed has no horizons, and a note that says why."""

    horizons: dict[str, Assessment]
    notes: tuple[Note, ...] = ()


def reassess(
    fit: Fit,
    designs: Mapping[str, Design],
    reliability: float,
    interval: float,
    executor: Executor | None,
    progress: Progress,
) -> dict[str, Reassessed]:
    """Fit each named design with the seed of `fit`, which itself stands in where it can."""
    own = Reassessed(assess(fit, reliability, interval))
    jobs = {
        name: partial(_refit, name, design.data, design.spec, fit.seed, reliability, interval)
        for name, design in designs.items()
        if design.spec != fit.spec or not _same_counts(design.data, fit.data)
    }
    outcomes = run_refits(list(jobs.values()), executor, progress, "Refitting") if jobs else []
    return dict.fromkeys(designs, own) | {
        name: _failed(name, outcome) if isinstance(outcome, Failure) else outcome
        for name, outcome in zip(jobs, outcomes, strict=True)
    }


def _same_counts(one: Dataset, other: Dataset) -> bool:
    return one.counts.drop(columns="cheating").equals(other.counts.drop(columns="cheating"))


def _refit(
    name: str, data: Dataset, spec: Spec, seed: int, reliability: float, interval: float
) -> Reassessed:
    refit = fitting.fit(data, spec, seed)
    horizons = assess(refit, reliability, interval)
    if refit.diagnostics.converged:
        return Reassessed(horizons)
    message = (
        f"NOT CONVERGED in the refit {name!r}: {'; '.join(refit.diagnostics.shortfalls())}. Do "
        "not quote its numbers. In a model file, raise sampler.draws, and fit again."
    )
    return Reassessed(horizons, (Note(code="not_converged", message=message),))


def _failed(name: str, failure: Failure) -> Reassessed:
    message = f"The refit {name!r} failed, and has no horizons. {failure.reason}"
    return Reassessed({}, (Note(code="refit_failed", message=message),))
