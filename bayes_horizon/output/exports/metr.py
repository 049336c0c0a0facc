"""The layout of METR's `benchmark_results_1_1.yaml`, which existing charts read."""

from typing import Any

from bayes_horizon.analysis.flags import assess
from bayes_horizon.analysis.logistic import metr_weights
from bayes_horizon.analysis.trend import trend
from bayes_horizon.output.exports.record import Export, Source, flag_notes
from bayes_horizon.results import Interval, Note
from bayes_horizon.units import parse_date

_STARTS = {"all_time_stitched": None, "from_2023_on": parse_date("2023-01-01")}


def metr(source: Source) -> Export:
    fit, counts = source.fit, source.fit.data.counts
    starts = dict(_STARTS)
    if source.since and (since := parse_date(source.since)) not in starts.values():
        starts[f"from_{since:%Y_%m_%d}_on"] = since
    trends = {key: trend(fit, day, trend_limit=source.trend_limit) for key, day in starts.items()}
    assessed = {"p50_horizon_length": assess(fit, 0.5), "p80_horizon_length": assess(fit, 0.8)}
    weighted = metr_weights(fit.data) * counts["n_successes"] / counts["n_runs"]
    scores, leaders = weighted.groupby(counts["agent"]).sum(), trend(fit).frontier
    name = fit.data.suite or "unnamed suite"
    results = {
        agent: {
            "benchmark_name": name,
            "metrics": {
                "average_score": {"estimate": float(scores[agent])},
                "is_sota": agent in leaders,
            }
            | {key: _ends(own[agent].minutes, "estimate") for key, own in assessed.items()},
            "release_date": parse_date(released) if released else None,
            "scaffolds": [scaffold] if scaffold else [],
            "flags": {key: list(own[agent].flags) for key, own in assessed.items()},
        }
        for agent, scaffold, released in fit.data.agents[["scaffold", "release_date"]].itertuples()
    }
    document = {
        "benchmark_name": name,
        "doubling_time_in_days": {
            key: _ends(each.doubling_days, "point_estimate") for key, each in trends.items()
        },
        "long_tasks_version": None,
        "results": results,
        "swaa_version": None,
    }
    message = (
        "These are posterior medians with 95% credible intervals, not METR's own estimates. "
        "Horizons are in minutes."
    )
    notes = [
        Note(code="not_metr", message=message),
        *flag_notes(each for own in assessed.values() for each in own.values()),
        *(note for each in trends.values() for note in each.notes),
    ]
    return Export(source, (".yaml", ".yml", ".json"), notes, document)


def _ends(interval: Interval | None, middle: str) -> dict[str, Any]:
    values = (interval.upper, interval.lower, interval.median) if interval else (None,) * 3
    return dict(zip(["ci_high", "ci_low", middle], values, strict=True))
