from itertools import groupby

from bayes_horizon.analysis.summary import Horizon, Summary
from bayes_horizon.output.document import Block, Cell, Paragraph, Table, percent, spanned, view
from bayes_horizon.units import format_days, format_minutes


@view.register
def _summary(result: Summary) -> list[Block]:
    agents = [list(rows) for _, rows in groupby(result.horizons, lambda row: row.agent)]
    columns = [f"{percent(row.reliability)} horizon" for row in agents[0]]
    if agents[0][0].typical_task_minutes:
        columns += [f"Typical-task {column}" for column in columns]
    return [
        Paragraph(f"Horizons in human expert time: median ({percent(result.interval)} interval)"),
        Table(["Agent", *columns], [_row(rows) for rows in agents]),
        Paragraph(doubling_sentence(result)),
        Paragraph(diagnostics_sentence(result)),
    ]


def _row(rows: list[Horizon]) -> list[str | Cell]:
    typical = [row.typical_task_minutes for row in rows if row.typical_task_minutes]
    intervals = [row.minutes for row in rows] + typical
    return [rows[0].agent, *(spanned(interval, format_minutes) for interval in intervals)]


def doubling_sentence(result: Summary) -> str:
    trend = result.trend
    if trend.doubling_days is None:
        return "Doubling time: none, with fewer than three dated frontier agents."
    since = f" since {trend.since}" if trend.since else ""
    chance = any(note.code == "no_trend" for note in trend.notes)
    doubt = ", but chance alone could give this much growth" if chance else ""
    days = spanned(trend.doubling_days, format_days).text
    return f"Doubling time of the frontier's 50% horizon{since}: {days}{doubt}."


def diagnostics_sentence(result: Summary) -> str:
    found = result.diagnostics
    return (
        f"Sampler: {'converged' if found.converged else 'NOT CONVERGED'}. R-hat at most "
        f"{found.max_rhat:.3f}, at least {found.min_ess:,.0f} effective draws for each horizon, "
        f"{found.divergences} divergences, {found.sampling_seconds:.1f} s."
    )
