"""How much input is too much. Every limit is far above real use."""

from bayes_horizon.errors import InputError

BYTES = 2**30
"""Of one file or download, before and after decompression."""
ROWS = 10_000_000
COLUMNS = 16_384
SHEET_CELLS = 50_000_000
NESTING = 100
ALIASED_VALUES = 1_000_000
"""How many values the aliases of a YAML file may stand for."""


def too_much(limit: int, name: str, what: str) -> InputError:
    return InputError(
        f"{name}: past the limit of {limit:,} {what}. If this is the right file, split it or keep "
        "only the columns that are needed."
    )


def require_within(amount: int, limit: int, name: str, what: str) -> None:
    if amount > limit:
        raise too_much(limit, name, what)
