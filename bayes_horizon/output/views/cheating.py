from bayes_horizon.analysis.cheating import CheatingAgent, CheatingCurve, HonestShare
from bayes_horizon.analysis.flags import Assessment
from bayes_horizon.output.document import Block, Cell, Heading, Paragraph, Table, percent, view
from bayes_horizon.output.quoting import flag_legend, horizon_cells, horizon_columns

_RULES = {0.0: " (fail)", 1.0: " (success)"}


@view.register
def _cheating(result: CheatingCurve) -> list[Block]:
    columns = ["Would have passed", *horizon_columns(result.reliability, result.interval)]
    blocks: list[Block] = [
        Paragraph(
            "Each row is a fit in which a share of the cheated runs would have passed honestly. "
            "The data cannot say which share is right."
        )
    ]
    for agent in result.agents:
        blocks += [
            Heading(f"{agent.agent}: cheated in {agent.n_cheated:,} of {agent.n_runs:,} runs"),
            Table(columns, [[label, *_cells(horizon)] for label, horizon in _rows(agent)]),
        ]
    shown = (horizon for agent in result.agents for _, horizon in _rows(agent) if horizon)
    return blocks + flag_legend(shown)


def _rows(agent: CheatingAgent) -> list[tuple[str, Assessment | None]]:
    return [*((_label(each), each.horizon) for each in agent.shares), ("(drop)", agent.dropped)]


def _label(each: HonestShare) -> str:
    return percent(each.share) + _RULES.get(each.share, "")


def _cells(horizon: Assessment | None) -> list[str | Cell]:
    return horizon_cells(horizon) if horizon else ["none", "", ""]
