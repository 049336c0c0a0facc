import math
from collections.abc import Callable
from itertools import groupby

from bayes_horizon.analysis.stress.records import HorizonRange, Move, Range, Stress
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
from bayes_horizon.units import format_days, format_minutes

_MOVES_SHOWN = 3


@view.register
def _stress(result: Stress) -> list[Block]:
    leader = min(
        (row for row in result.ranges if row.agent == result.ranges[0].agent),
        key=lambda row: abs(row.reliability - 0.5),
    )
    blocks: list[Block] = [
        Paragraph(
            f"Each variant changes one assumption. Numbers are medians with "
            f"{percent(result.interval)} intervals, and × compares a median with the fit's own. "
            "A range over variants is not a probability interval."
        ),
        Heading(f"What moves the {percent(leader.reliability)} horizon of {_agent(leader)}"),
        *_ranking(result, leader.minutes, format_minutes),
    ]
    if result.doubling_range:
        since = f" since {result.since}" if result.since else ""
        blocks += [
            Heading(f"What moves the doubling time{since}"),
            *_ranking(result, result.doubling_range, format_days),
        ]
    by_level = sorted(result.ranges, key=lambda row: row.reliability)
    for level, rows in groupby(by_level, lambda row: row.reliability):
        columns = ["Agent", "As fitted", "Medians", "All intervals", "Moved most by"]
        blocks += [
            Heading(f"Every {percent(level)} horizon, over all variants"),
            Table(columns, [_agent_row(row) for row in rows]),
        ]
    described = [
        [each.name, each.description, _state(each.error, each.converged)]
        for each in result.variants
    ]
    return [*blocks, Heading("The variants"), Table(["Variant", "Assumption", "Refit"], described)]


def _ranking(result: Stress, found: Range, show: Callable[[float], str]) -> list[Block]:
    rows: list[list[str | Cell]] = [[result.baseline.name, spanned(found.baseline, show), ""]]
    rows += [
        [_name(move), spanned(move.value, show), Cell(_times(move.ratio), move.ratio)]
        for move in found.moves
    ]
    sentence = (
        f"Medians run from {show(found.lowest_median)} to {show(found.highest_median)}, "
        f"and intervals from {show(found.lower)} to {show(found.upper)}."
    )
    failed = [
        Paragraph(f"Missing: the refit {variant.name} failed.", warning=True)
        for variant in result.variants
        if variant.error
    ]
    return [Table(["Variant", "Estimate", "Change"], rows), Paragraph(sentence), *failed]


def _agent_row(row: HorizonRange) -> list[str | Cell]:
    found = row.minutes
    ends = [(found.lowest_median, found.highest_median), (found.lower, found.upper)]
    return [
        _agent(row),
        spanned(found.baseline, format_minutes),
        *(Cell(f"{format_minutes(low)} to {format_minutes(high)}", high) for low, high in ends),
        ", ".join(f"{_name(move)} {_times(move.ratio)}" for move in found.moves[:_MOVES_SHOWN]),
    ]


def _agent(row: HorizonRange) -> str:
    return f"{row.agent} [{', '.join(row.flags)}]" if row.flags else row.agent


def _name(move: Move) -> str:
    return move.variant if move.converged else f"{move.variant} (NOT CONVERGED)"


def _state(error: str | None, converged: bool) -> str:
    return "FAILED" if error else "converged" if converged else "NOT CONVERGED"


def _times(ratio: float) -> str:
    if math.isinf(ratio):
        return "×∞"
    return f"×{ratio:.2f}" if 0.1 <= ratio < 10 else f"×{ratio:.3g}"
