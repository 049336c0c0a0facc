from bayes_horizon.analysis.explain import AgentSteps, Explanation, Step
from bayes_horizon.output.document import Block, Cell, Heading, Paragraph, Table, percent, view
from bayes_horizon.output.quoting import horizon_cell, span
from bayes_horizon.units import format_minutes, format_ratio

_MOST_IN_FULL = 3


@view.register
def _explanation(result: Explanation) -> list[Block]:
    blocks: list[Block] = [
        Heading(f"From METR's {percent(result.reliability)} horizon to this fit's"),
        Table(
            ["Step", "Name", "What changes"],
            [[str(i), *step] for i, step in enumerate(result.assumptions.items())],
        ),
    ]
    in_full = result.agents
    if len(in_full) > _MOST_IN_FULL:
        in_full = in_full[:1]
        blocks += [
            Paragraph("The factor by which each step multiplies the estimate:"),
            _factors(result),
            Paragraph("--agent NAME shows any agent's steps in full, like these."),
        ]
    return blocks + [block for row in in_full for block in _in_full(row, result.interval)]


def _factors(result: Explanation) -> Table:
    return Table(
        ["Agent", *map(str, range(1, len(result.assumptions))), "All"],
        [
            [row.agent, *(_factor(step.ratio) for step in row.steps[1:]), _factor(row.ratio)]
            for row in result.agents
        ],
    )


def _in_full(row: AgentSteps, interval: float) -> list[Block]:
    return [
        Heading(row.agent),
        Table(
            ["Step", "Name", "Estimate", f"{percent(interval)} interval", "Factor"],
            [
                [str(i), step.name, *_minutes(step), _factor(step.ratio) if i else ""]
                for i, step in enumerate(row.steps)
            ],
        ),
        Paragraph(f"This fit: {horizon_cell(row.horizon).text}"),
    ]


def _minutes(step: Step) -> list[str | Cell]:
    if (minutes := step.minutes) is None:
        return ["none", ""]
    return [Cell(format_minutes(minutes.estimate), minutes.estimate), span(minutes)]


def _factor(ratio: float | None) -> str | Cell:
    return "none" if ratio is None else Cell(format_ratio(ratio), ratio)
