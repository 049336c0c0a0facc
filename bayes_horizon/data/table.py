"""A table as a file holds it, which knows where each of its rows came from."""

import datetime as dt
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bayes_horizon.data.formulas import unguarded
from bayes_horizon.errors import InputError

_INVISIBLE = "\ufeff\u200b\u200e\u200f\u2060"
_PADDING = _INVISIBLE + "".join(filter(str.isspace, map(chr, range(0x3001))))


class Unreadable(ValueError):
    """What is wrong with one value, and the remedy. `Table.parsed` adds the place."""


class NotATable(InputError):
    """A sound file that holds something else. In a folder it is passed over."""


@dataclass(frozen=True, eq=False)
class Table:
    """`cells` is indexed by the number that the user would look for, such as the line.

    A format gives the file's own names and values, and may leave out columns that nobody wants.
    `Vocabulary.recognise` turns those into our names and categorical text.
    """

    name: str
    cells: pd.DataFrame
    header: tuple[str, ...]
    row_word: str = "row"
    separator: str = ""
    """Empty unless the file is delimited text."""
    spelling: Mapping[str, str] = field(default_factory=dict)
    """The file's name for each of our columns."""
    time_unit: float | None = None
    """Minutes in a human time of 1, where the column's name says."""

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def where(self, keep: Any) -> Self:
        return self if keep.all() else replace(self, cells=self.cells[keep])

    def assign(self, **columns: Any) -> Self:
        return replace(self, cells=self.cells.assign(**columns))

    def text(self, column: str) -> pd.Series:
        """A column, which is blank throughout where the file lacks it."""
        return self.cells[column] if column in self else constant("", self.cells.index)

    def distinct(self, column: str) -> list[str]:
        values = self.text(column).array
        used = np.bincount(values.codes, minlength=len(values.categories)) > 0
        return values.categories[used].tolist()

    def parsed(self, column: str, parse: Callable[[str], Any], dtype: type = float) -> pd.Series:
        """`parse` of each cell, which is called once for each distinct text."""
        cells = self.text(column)
        results, faults = {}, {}
        for text in self.distinct(column):
            try:
                results[text] = parse(text)
            except Unreadable as fault:
                faults[text] = str(fault)
        if faults:
            bad = cells.isin(faults)
            text = cells[bad].iloc[0]
            shown = repr(text[:60]) if text else "empty"
            name = self.spelling.get(column, column)
            self.refuse(bad, f"{name} is {shown}, {faults[text]}")
        values = [results.get(text, dtype()) for text in cells.cat.categories.tolist()]
        if dtype is str:
            return categorical(values, cells.array.codes, cells.index)
        return pd.Series(np.array(values, dtype)[cells.array.codes], cells.index)

    def refuse(self, bad: pd.Series, problem: str) -> None:
        """Raise for the first row that `bad` marks, if there is one."""
        if not bad.any():
            return
        row = bad.idxmax()
        names = [self.text(column)[row] for column in ("agent", "task_id")]
        about = f" ({' on '.join(repr(name[:80]) for name in names if name)})" if any(names) else ""
        others = f" {bad.sum():,} rows have such a fault." if bad.sum() > 1 else ""
        raise InputError(f"{self.name}, {self.row_word} {row}{about}: {problem}{others}")


def constant(text: str, index: pd.Index) -> pd.Series:
    return categorical([text], np.zeros(len(index), np.int8), index)


def categorical(texts: list[str], codes: np.ndarray, index: pd.Index) -> pd.Series:
    """`texts[code]` for each code. The texts need not be distinct."""
    numbers: dict[str, int] = {}
    merged = np.array([numbers.setdefault(text, len(numbers)) for text in texts], np.int32)
    categories = pd.Index(list(numbers), dtype="str")
    return pd.Series(pd.Categorical.from_codes(merged[codes], categories, validate=False), index)


def text_column(column: pd.Series, delimited: bool = False) -> pd.Series:
    """Any column as categorical text, so that one set of parsers serves every format."""
    try:
        codes, values = column.factorize()
    except (TypeError, NotImplementedError):  # lists and the like, which every parser refuses
        codes, values = np.arange(len(column)), column
    # A float32 keeps its short spelling only as long as it is one.
    listed = values.to_numpy() if values.dtype.kind == "f" else values.tolist()
    texts = [as_text(value) for value in listed]
    if delimited:
        texts = [_unwrapped(text) for text in texts]
    return categorical([*texts, ""], codes, column.index)  # a missing value has the code -1


def as_text(value: object) -> str:
    match value:
        case str():
            # What no file could hold is spelt out, so that every name can be written again.
            if not value.isascii():
                value = value.encode(errors="backslashreplace").decode()
            return value.strip(_PADDING).replace("\0", r"\0")
        case float() | np.floating():
            return "" if np.isnan(value) else str(value).removesuffix(".0")
        case bytes():
            return as_text(value.decode(errors="backslashreplace"))
        case list() | tuple() | dict() | set() | np.ndarray():
            return NESTED
        case _ if pd.isna(value):
            return ""
        case dt.timedelta():
            return f"{value.total_seconds()} s"
        case _:
            return str(value)


NESTED = "[several values]"


def _unwrapped(text: str) -> str:
    """Text without the marks that keep a spreadsheet from changing it: ="007" and '=name."""
    if text.startswith('="') and text.endswith('"'):
        return text[2:-1].strip(_PADDING)
    return unguarded(text).strip(_PADDING)
