"""CSV and its kin, with any usual separator."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from bayes_horizon.data import limits
from bayes_horizon.data.columns import Vocabulary
from bayes_horizon.data.formats.grid import HEADER_WITHIN, Row, grid_table, header_of, is_footer
from bayes_horizon.data.notes import Notes
from bayes_horizon.data.table import Table, as_text
from bayes_horizon.errors import InputError

_SEPARATORS = ",\t;| "
_START = 2**18


def delimited_table(content: bytes, name: str, vocabulary: Vocabulary, notes: Notes) -> Table:
    csv.field_size_limit(limits.BYTES)  # a cell can hold a whole transcript
    separator = _separator(content, vocabulary)
    table = _regular_table(content, name, separator, vocabulary)
    if table is None:
        rows = _rows(content, name, separator)
        table = grid_table(_checked(rows, content, name, vocabulary), name, vocabulary, notes)
    return replace(table, separator=separator)


def _separator(content: bytes, vocabulary: Vocabulary) -> str:
    """The one that gives the best header, or failing that the commonest."""
    start = content[:_START]
    merits = {}
    for separator in _SEPARATORS:
        top: list[Row] = []
        with suppress(InputError):
            top.extend(islice(_rows(start, "", separator), HEADER_WITHIN))
        (suffices, known), _ = header_of(top, vocabulary)
        if suffices and known > 1:
            return separator
        merits[separator] = (separator != " ", known, start.count(separator.encode()))
    return max(merits, key=merits.__getitem__)


def _regular_table(
    content: bytes, name: str, separator: str, vocabulary: Vocabulary
) -> Table | None:
    """Arrow's quick reading of a header and full rows, a line each. None for anything else."""
    first_line = content[:_START].partition(b"\n")[0]
    try:
        _, cells = next(_rows(first_line, name, separator), (0, []))
    except InputError:
        return None
    header = [as_text(cell) for cell in cells]
    wanted = {str(place): each for place, each in enumerate(header) if vocabulary.wants(each)}
    odd_quotes = b'"' in content and (
        content.count(b'"') % 2 or f'{separator} "'.encode() in content
    )
    if odd_quotes or separator == " " or not vocabulary.suffices(header):
        return None
    lines = content.count(b"\n") + (not content.endswith(b"\n"))
    limits.require_within(lines, limits.ROWS, name, "rows")
    limits.require_within(len(header), limits.COLUMNS, name, "columns")
    try:
        arrow = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=list(map(str, range(len(header)))), skip_rows=1),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in content),
            arrow_csv.ConvertOptions(
                include_columns=list(wanted),
                column_types=dict.fromkeys(wanted, pa.large_string()),
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if arrow.num_rows != lines - 1 or not arrow.num_rows:
        return None
    last = [column[-1].as_py() for column in arrow.columns]
    if is_footer(last, list(wanted.values()), vocabulary):
        return None
    frame = arrow.to_pandas().set_axis(pd.RangeIndex(2, lines + 1))
    return Table(name, frame.set_axis(list(wanted.values()), axis=1), tuple(filter(None, header)))


def _rows(content: bytes, name: str, separator: str) -> Iterator[Row]:
    """Each row with the line that it starts on."""
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", errors="ignore", newline="")
    padding = re.compile(f'" +(?=[{separator}\r\n]|$)')  # after a closing quote
    trimmed = (padding.sub(_trim, line) if '" ' in line else line for line in lines)
    reader = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as fault:
        raise InputError(
            f"{name}, row {line}: a quotation mark is out of place or never closed ({fault}). If "
            'the file is cut off, export it again. Within quotes, write a quotation mark as "".'
        ) from fault


def _trim(found: re.Match[str]) -> str:
    closes = found.string.count('"', 0, found.start()) % 2
    return '"' if closes else found[0]


def _checked(
    rows: Iterator[Row], content: bytes, name: str, vocabulary: Vocabulary
) -> Iterator[Row]:
    """The rows, with a header for R's row names, unless the last stops short of its end."""
    top = list(islice(rows, HEADER_WITHIN))
    if not top:
        return
    _, position = header_of(top, vocabulary)
    number, header = top[position]
    body = [cells for _, cells in top[position + 1 :] if cells]
    if body and all(
        len(cells) == len(header) + 1 and cells[0].isdigit() and cells[-1] for cells in body
    ):
        top[position] = number, (header := ["", *header])
    for number, cells in chain(top, rows):
        yield number, cells
    unfinished = not content.endswith((b"\n", b"\r")) and any(map(as_text, cells))
    if unfinished and len(cells) < len(header) and vocabulary.suffices(header):
        raise InputError(
            f"{name}, row {number}: the file is cut off, with {len(cells)} of this row's "
            f"{len(header)} cells. Download or export it again, or remove the row."
        )
