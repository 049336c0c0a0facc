"""How a ratio of horizons is shown, with the flags that it carries."""

import math
from collections.abc import Iterable

from bayes_horizon.output.document import Block, Paragraph
from bayes_horizon.output.quoting import FLAG_MEANINGS


def format_ratio(ratio: float) -> str:
    """`0.42×`, `1.03×`, `37×`: two decimals near 1, where the side that it falls on matters."""
    if math.isinf(ratio):
        return "unbounded"
    if ratio >= 1e6:
        return "> 1,000,000×"
    if ratio >= 10:
        return f"{float(f'{ratio:.2g}'):,.0f}×"
    if ratio >= 0.1:
        return f"{ratio:.2f}×"
    return f"{ratio:.2g}×" if ratio >= 1e-4 else "< 0.0001×"


def flag_legend(flags: Iterable[str]) -> list[Block]:
    shown = set(flags)
    meanings = [f"{flag}: {text}" for flag, text in FLAG_MEANINGS.items() if flag in shown]
    legend = Paragraph(f"Flags, from the agents' own horizons. {'; '.join(meanings)}.")
    return [legend] if shown else []
