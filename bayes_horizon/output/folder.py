"""The folder that `fit` writes, and the later results that are kept in it for the report."""

import json
from pathlib import Path

from bayes_horizon.analysis.summary import Summary
from bayes_horizon.errors import InputError
from bayes_horizon.files import staged, write_text
from bayes_horizon.fitting import Fit
from bayes_horizon.output.spreadsheet import csv_text
from bayes_horizon.results import Result
from bayes_horizon.storage import FILE_NAME

REPORT = "report.html"


class Command(Result):
    """The line that made a fit, quoted for a POSIX shell."""

    line: str


def write_fit(
    folder: Path, fit: Fit, summary: Summary, command: Command, report: str | None
) -> None:
    """Write all of a fit's files, or leave the folder as it was."""
    texts = {
        "summary.json": summary.to_json() + "\n",
        "horizons.csv": csv_text(summary.to_frame()),
        _file_name(Summary): _kept(fit, summary),
        _file_name(Command): _kept(fit, command),
    } | ({REPORT: report} if report else {})
    with staged(folder) as scratch:
        fit.save(scratch / FILE_NAME)
        for name, text in texts.items():
            (scratch / name).write_text(text, encoding="utf-8", newline="")
        if not report:  # an earlier one describes another fit
            (folder / REPORT).unlink(missing_ok=True)


def store_result(folder: Path, fit: Fit, result: Result) -> None:
    """Keep the latest result of its kind, marked with the fit that it belongs to."""
    write_text(folder_of(folder) / _file_name(type(result)), _kept(fit, result))


def stored_result[R: Result](folder: Path, fit: Fit, kind: type[R]) -> R | None:
    """The stored result of that kind, unless there is none or it belongs to another fit."""
    path = folder_of(folder) / _file_name(kind)
    if not path.exists():
        return None
    try:
        kept = json.loads(path.read_bytes())
        if kept["fit"] != fit.identity:
            return None
        return kind.model_validate_json(json.dumps(kept["result"]))
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(
            f"{path}: this stored result is damaged. Delete it, or run its command again."
        ) from error


def folder_of(path: Path) -> Path:
    """Commands take a fit's folder, or the saved fit in it."""
    return path.parent if path.is_file() else path


def _file_name(kind: type[Result]) -> str:
    return f"{kind.__name__.lower()}.result.json"


def _kept(fit: Fit, result: Result) -> str:
    return json.dumps({"format": 1, "fit": fit.identity, "result": result.model_dump(mode="json")})
