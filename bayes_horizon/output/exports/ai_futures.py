"""The inputs of the AI Futures model that come from time horizons."""

import numpy as np

from bayes_horizon.analysis.flags import assess
from bayes_horizon.analysis.forecast import current_doubling_time
from bayes_horizon.analysis.trend import trend
from bayes_horizon.errors import InputError
from bayes_horizon.output.exports.record import Export, Source, decimal_year
from bayes_horizon.results import quantiles
from bayes_horizon.units import YEAR, day_of

_RELIABILITY = 0.8


def ai_futures(source: Source) -> Export:
    """The present is the release of the latest agent to set a record for the 80% horizon."""
    fit, options = source.fit, source.trend_options(_RELIABILITY)
    years = current_doubling_time(fit, **options).to_numpy().ravel() / YEAR
    low, median, high = quantiles(years, [0.1, 0.5, 0.9]).tolist()
    growth = trend(fit, **options)
    if np.isinf(high) or not growth.frontier:
        raise InputError(
            f"The 80% horizon is not growing in {np.isinf(years).mean():.0%} of draws, which the "
            "lognormal doubling time of the AI Futures model cannot express. Give an earlier "
            "--since, or use --format draws, which keeps unbounded draws."
        )
    leader = assess(fit, _RELIABILITY)[growth.frontier[-1]]
    released = fit.data.agents.at[leader.agent, "release_date"]
    document = {
        "parameters": {
            "present_day": {"dist": "fixed", "value": round(decimal_year(day_of(released)), 3)},
            "present_horizon": {"dist": "fixed", "value": leader.minutes.median},
            "present_doubling_time": {"dist": "lognormal", "ci80": [low, high]},
        },
        "about": {
            "present_day": {"unit": "decimal year", "date": released, "agent": leader.agent},
            "present_horizon": {
                "unit": "minutes",
                "reliability": _RELIABILITY,
                "ci95": [leader.minutes.lower, leader.minutes.upper],
                "flags": list(leader.flags),
            },
            "present_doubling_time": {
                "unit": "years",
                "median": median,
                "p_unbounded": float(np.isinf(years).mean()),
            },
        },
    }
    return Export(source, (".yaml", ".yml", ".json"), [*leader.notes, *growth.notes], document)
