"""Short refits of several models to parts of the data."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import batched, count
from typing import NamedTuple

from bayes_horizon.analysis.baselines import BASELINES
from bayes_horizon.analysis.refits import run_refits
from bayes_horizon.data.dataset import Dataset
from bayes_horizon.fitting import Fit, fit
from bayes_horizon.model.diagnostics import Diagnostics
from bayes_horizon.model.spec import ModelLike, Spec, load_spec
from bayes_horizon.parallel import Failure
from bayes_horizon.results import Note, Progress

_SHORT_CHAINS, _SHORT_DRAWS = 2, 500
# Looser than for a horizon that will be quoted: a score averages over many cells or agents.
_MOST_RHAT, _FEWEST_EFFECTIVE_DRAWS, _MOST_DIVERGENT_SHARE = 1.05, 100, 0.01


class Trial[T](NamedTuple):
    """The part of the data to fit, and what to ask of that fit."""

    label: str
    data: Dataset
    ask: Callable[[Fit], T]


def named_specs(models: Iterable[ModelLike]) -> dict[str, Spec]:
    """Each distinct model once. A name that is taken gets a number."""
    named: dict[str, Spec] = {}
    for spec in map(load_spec, models):
        if spec not in named.values():
            names = (spec.name if n == 1 else f"{spec.name} ({n})" for n in count(1))
            named[next(name for name in names if name not in [*named, *BASELINES])] = spec
    return named


def run_trials[T](
    trials: Sequence[Trial[T]],
    models: Iterable[ModelLike],
    seed: int,
    executor: Executor | None,
    progress: Progress,
    stage: str,
) -> tuple[dict[str, list[T]], list[Note]]:
    """Each model's answers, in order. One with a failed refit has none, so that all compare."""
    specs = named_specs(models)
    jobs = [partial(_answer, trial, spec, seed) for spec in specs.values() for trial in trials]
    outcomes = batched(run_refits(jobs, executor, progress, stage), len(trials))
    answers, notes = {}, []
    for name, own in zip(specs, outcomes, strict=True):
        found = []
        for trial, outcome in zip(trials, own, strict=True):
            refit = f"The refit of {name!r} {trial.label}"
            if isinstance(outcome, Failure):
                message = f"{refit} failed, so that table leaves the model out. {outcome.reason}"
                notes.append(Note(code="refit_failed", message=message))
                continue
            answer, diagnostics = outcome
            found.append(answer)
            if not _usable(diagnostics):
                message = (
                    f"NOT CONVERGED: {refit}: {'; '.join(diagnostics.shortfalls())}. Do not quote "
                    "its scores. In a model file, raise sampler.draws or sampler.target_accept."
                )
                notes.append(Note(code="not_converged", message=message))
        if len(found) == len(trials):
            answers[name] = found
    return answers, notes


def short_fit(data: Dataset, spec: Spec, seed: int = 0) -> Fit:
    """A fit of few draws, or if that will not do for a score, the specification's full one."""
    draws = min(spec.sampler.draws, _SHORT_DRAWS)
    brief = spec.changed(sampler={"chains": _SHORT_CHAINS, "draws": draws, "retry": False})
    first = fit(data, brief, seed)
    return first if _usable(first.diagnostics) else fit(data, spec, seed)


def _answer[T](trial: Trial[T], spec: Spec, seed: int) -> tuple[T, Diagnostics]:
    fitted = short_fit(trial.data, spec, seed)
    return trial.ask(fitted), fitted.diagnostics


def _usable(found: Diagnostics) -> bool:
    return (
        found.max_rhat <= _MOST_RHAT
        and found.min_ess >= _FEWEST_EFFECTIVE_DRAWS
        and found.divergences <= _MOST_DIVERGENT_SHARE * found.transitions
    )
