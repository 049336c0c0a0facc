"""The error that bad input raises, the commonest checks, and the words that messages share."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Input that the user can mend. The message gives the place, the cause and the remedy."""


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known names most like `name`."""
    names = sorted(set(known))
    containing = [other for other in names if name.strip().casefold() in other.casefold()]
    close = containing[:3] or get_close_matches(name, names, n=3, cutoff=0.5)
    if close:
        return f"Did you mean {' or '.join(map(repr, close))}?"
    return f"Choose from {listed(names)}."


def require_known(name: str, known: Collection[str], kind: str, where: str = "This fit") -> None:
    if name not in known:
        raise InputError(f"{where} has no {kind} {name!r}. {nearest(name, known)}")


def known_names(names: str | Iterable[str], known: Collection[str], kind: str) -> list[str]:
    """One name or several as a list, if the fit has them all."""
    asked = [names] if isinstance(names, str) else list(names)
    for name in asked:
        require_known(name, known, kind)
    return asked


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quoted names for a message, with a count in place of those past `most`."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def require_probability(value: float, name: str) -> None:
    if not 0 < value < 1:
        raise InputError(f"{name} is {value:g}. Give a number between 0 and 1, such as 0.8.")
