"""Bytes: unpacking them, telling what they are not, and decoding them."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

from bayes_horizon.data import limits
from bayes_horizon.data.notes import Notes
from bayes_horizon.errors import InputError

ZIP = b"PK\x03\x04"
ARCHIVE_FAULTS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)

_COMPRESSED: dict[bytes, Callable[[io.BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_SURELY_SMALL = 2**27
_IMPOSTORS = {
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull`.",
    rb"(?:\.\./)*(?:\.git)?/annex/objects/": "a git-annex pointer. Run `git annex get`.",
    rb"(?is:\s*(?:<!--.*?-->\s*)?<(?:!doctype html|html|head|body|title|meta|table|h1)\b)": (
        "an HTML page, such as a login or error page, not the data. Download the raw file."
    ),
    rb"\s*<\?xml": "XML, which is not read. Save the table as CSV.",
    rb"%PDF-": "a PDF document. Save the table as CSV.",
    rb"\x80[\x02-\x05]": "a Python pickle, which could run code. Save the table as CSV or Parquet.",
    rb"\x89HDF|CDF[\x01\x02]": "a netCDF or HDF5 file, such as a saved fit. Give the results.",
    rb"SQLite format 3": "an SQLite database. Export the table as CSV.",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard. Unpack it, or use gzip.",
}
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def damaged(name: str, kind: str, cause: object) -> InputError:
    detail = str(cause).strip().partition("\n")[0][:160]
    return InputError(
        f"{name}: this {kind} is cut off or damaged ({detail}). Download or export it again."
    )


def decompressed(content: bytes, name: str) -> bytes:
    """The content of a compressed file, and any other file as it is."""
    opener = next((way for mark, way in _COMPRESSED.items() if content.startswith(mark)), None)
    if opener is None:
        return content
    try:
        with opener(io.BytesIO(content)) as stream:
            start = stream.read(_SURELY_SMALL)
            if len(start) < _SURELY_SMALL:
                return start
            size = stream.seek(limits.BYTES + 1)  # measures without keeping anything
            limits.require_within(size, limits.BYTES, name, "bytes when decompressed")
            stream.seek(0)
            return stream.read(size)
    except ARCHIVE_FAULTS as fault:
        raise damaged(name, "compressed file", fault) from fault


def unzipped(content: bytes, name: str) -> dict[str, bytes]:
    """The files of a zip archive, without those that macOS adds."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = [
                member
                for member in archive.infolist()
                if not (member.is_dir() or re.search("__MACOSX|.DS_Store", member.filename))
            ]
            size = sum(member.file_size for member in members)
            limits.require_within(size, limits.BYTES, name, "bytes when decompressed")
            return {each.filename: archive.open(each).read(each.file_size) for each in members}
    except InputError:
        raise
    except (*ARCHIVE_FAULTS, RuntimeError, ValueError) as fault:
        raise damaged(name, "zip file (a workbook, an Inspect log or an archive)", fault) from fault


def refuse_impostor(content: bytes, name: str) -> None:
    start = content[:2000].removeprefix(codecs.BOM_UTF8)
    for pattern, truth in _IMPOSTORS.items():
        if re.match(pattern, start):
            raise InputError(f"{name} is {truth}")


def as_utf8(content: bytes, name: str, notes: Notes) -> bytes:
    """Text in any encoding as UTF-8, with no byte-order mark at the start of any line."""
    if wide := _wide_encoding(content):
        try:
            content = content.decode(wide).encode()
        except UnicodeError as fault:
            raise damaged(name, f"{wide.upper()} text", fault) from fault
    if b"\0" in content:
        raise InputError(
            f"{name} is not text or any format that is read: it holds zero bytes, as a binary "
            "file or an unfinished download does. Export it again, as CSV."
        )
    if not content.isascii():
        content = content.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
        if not _is_utf8(content):
            content = _from_legacy(content, name, notes)
    return content.removesuffix(b"\x1a")  # the end-of-file mark of `copy a+b`


def _wide_encoding(content: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    if re.match(rb"(?:[^\0]\0){4}", content):
        return "utf-16-le"
    return "utf-16-be" if re.match(rb"(?:\0[^\0]){4}", content) else None


def _is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True


def _from_legacy(content: bytes, name: str, notes: Notes) -> bytes:
    """Lines are judged one by one, since two joined files can have two encodings."""
    lines = content.splitlines(keepends=True)
    legacy = dict.fromkeys(line for line in lines if not _is_utf8(line))
    encoding = _likeliest_encoding(b"".join(sorted(legacy)))
    notes.add(
        "encoding",
        f"{name} is not UTF-8 and was read as {encoding}. If names look wrong, save it as UTF-8.",
    )
    return b"".join(
        line.decode(encoding, "backslashreplace").encode() if line in legacy else line
        for line in lines
    )


def _likeliest_encoding(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    # Accents among Latin letters are too little to tell encodings apart: take the usual ones.
    if not re.search(rb"[\x80-\xff]{3}|(?:[\x80-\xff].){3}", sample):
        mac = re.search(rb"[\x81\x8d\x8f\x90\x9d]|[a-z][\x87-\x8f\x9f]", sample)
        return "mac_roman" if mac else "cp1252"
    best = from_bytes(sample).best()
    return best.encoding if best else "cp1252"
