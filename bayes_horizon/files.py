"""Where files go, and how they get there whole."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from bayes_horizon.errors import InputError


def cache_folder() -> Path:
    """The home of compiled code and downloads. Deleting it costs only time."""
    return Path(
        os.environ.get("BAYES_HORIZON_CACHE") or platformdirs.user_cache_dir("bayes-horizon")
    )


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files replace those of `folder` only once all are written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=folder, prefix=".writing-"))
        try:
            yield scratch
            written = sorted(scratch.iterdir())
            for file in written:
                if (folder / file.name).is_dir():
                    raise IsADirectoryError(0, f"{file.name} is a folder")
                with file.open("r+b") as handle:
                    os.fsync(handle.fileno())
            for file in written:
                file.replace(folder / file.name)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot write there ({error.strerror or error}). Choose another place."
        ) from error


def write_text(path: Path, text: str) -> None:
    with staged(path.parent) as scratch:
        (scratch / path.name).write_text(text, encoding="utf-8", newline="")


def require_writable(folder: Path) -> None:
    """Refuse a bad output folder before the work is done, without creating it."""
    existing = next(path for path in [folder, *folder.absolute().parents] if path.exists())
    if not existing.is_dir():
        raise InputError(f"{existing} is a file, not a folder. Choose another output folder.")
    if not os.access(existing, os.W_OK):
        raise InputError(f"{existing}: no permission to write. Choose another output folder.")
