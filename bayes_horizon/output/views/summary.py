from bayes_horizon.analysis.summary import Horizon, Summary
from bayes_horizon.output.document import (
    Block,
    Cell,
    Heading,
    Paragraph,
    Table,
    percent,
    spanned,
    view,
)
from bayes_horizon.output.quoting import flag_legend, horizon_cells, horizon_columns, quote
from bayes_horizon.units import format_days, format_minutes

_MOST_EXPLAINED = 5
_TREND_DOUBTS = {
    "no_trend": "chance alone could give this much growth",
    "prior_driven_trend": "it runs through a horizon that depends on the prior",
}


@view.register
def _summary(result: Summary) -> list[Block]:
    levels = sorted({row.reliability for row in result.horizons})
    main = min(levels, key=lambda level: abs(level - 0.5))
    return [
        Paragraph("Horizons in human expert time: the median, or a bound where that is safer."),
        *(horizon_table(result, level) for level in levels),
        *flag_legend(result.horizons),
        *_explanations(result, main),
        Heading("To quote"),
        Paragraph(quote(result, result.horizons[0].agent, main)),
        Paragraph(doubling_sentence(result)),
        Paragraph(diagnostics_sentence(result)),
    ]


def horizon_table(result: Summary, reliability: float) -> Table:
    """One table for each reliability, since two do not fit side by side in 80 columns."""
    rows = [row for row in result.horizons if row.reliability == reliability]
    columns = ["Agent", *horizon_columns(reliability, result.interval)]
    typical = [f"Typical-task {columns[1]}"] if rows[0].typical_task_minutes else []
    return Table(columns + typical, list(map(_cells, rows)))


def _cells(row: Horizon) -> list[str | Cell]:
    typical = [spanned(minutes, format_minutes)] if (minutes := row.typical_task_minutes) else []
    return [row.agent, *horizon_cells(row), *typical]


def _explanations(result: Summary, reliability: float) -> list[Block]:
    flagged = [row for row in result.horizons if row.flags and row.reliability == reliability]
    if not flagged:
        return []
    return [
        Heading(f"Flags on the {percent(reliability)} horizons"),
        *(
            Paragraph(f"{row.agent}: " + " ".join(note.message for note in row.notes))
            for row in flagged[:_MOST_EXPLAINED]
        ),
        Paragraph("horizons.csv and summary.json explain every flag of every agent."),
    ]


def doubling_sentence(result: Summary) -> str:
    trend = result.trend
    if trend.doubling_days is None:
        return "Doubling time: none, with fewer than three dated frontier agents."
    since = f" since {trend.since}" if trend.since else ""
    doubts = [_TREND_DOUBTS[note.code] for note in trend.notes if note.code in _TREND_DOUBTS]
    doubt = f", but {', and '.join(doubts)}" if doubts else ""
    days = spanned(trend.doubling_days, format_days).text
    return f"Doubling time of the frontier's 50% horizon{since}: {days}{doubt}."


def diagnostics_sentence(result: Summary) -> str:
    found = result.diagnostics
    return (
        f"Sampler: {'converged' if found.converged else 'NOT CONVERGED'}. R-hat at most "
        f"{found.max_rhat:.3f}, at least {found.min_ess:,.0f} effective draws for each horizon, "
        f"{found.divergences} divergences, {found.sampling_seconds:.1f} s."
    )
