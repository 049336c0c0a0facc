"""JSON and YAML, parsed to lists, dicts and text. Numbers stay as typed, and nothing is run."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from bayes_horizon.data import limits
from bayes_horizon.errors import InputError

_COMMENTS = r"(?:\s|(?:#|//|```).*+)*+"
_BETWEEN = re.compile(r"(?:[\s,]++|(?:#|//|```).*)*+")
_BETWEEN_ITEMS = re.compile(r"(?:[\s,\[\]]++|(?:#|//|```).*)*+")
LINES = re.compile(_COMMENTS.encode() + rb"\{[^\r\n]*\}[ \t,]*[\r\n]\s*\{")
ARRAY = re.compile(_COMMENTS.encode() + rb"\[\s*\{")
JSON_START = re.compile(_COMMENTS.encode() + rb'(?:\{\s*["}]|\[\s*[\[{\]])')


class _RepeatedKey(ValueError):
    def __init__(self, key: object) -> None:
        super().__init__(f"the key {key!r} occurs twice in one entry")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise _RepeatedKey(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return mapping


_JSON = json.JSONDecoder(object_pairs_hook=_unique, parse_float=str, parse_int=str, strict=False)


def json_lines(content: bytes, name: str) -> Iterator[tuple[int, Any]]:
    """Each value with its line, without holding them all."""
    for number, line in enumerate(io.TextIOWrapper(io.BytesIO(content), "utf-8"), 1):
        for value in json_values(line, name, number):
            yield number, value


def json_items(content: bytes, name: str) -> Iterator[Any]:
    """The objects of an array, or of several in a row, without holding them all."""
    if not content[-1000:].rstrip(b"` \t\r\n").endswith(b"]"):
        raise InputError(
            f"{name}: the JSON is cut off or damaged, as its array is never closed. Export the "
            "file again."
        )
    return json_values(content.decode(), name, between=_BETWEEN_ITEMS)


def json_values(
    text: str, name: str, line: int = 1, between: re.Pattern[str] = _BETWEEN
) -> Iterator[Any]:
    """The values that follow each other in `text`. Joined files give more than one."""
    end = 0
    try:
        while (end := between.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            value, end = _JSON.raw_decode(text, end)
            yield value
    except json.JSONDecodeError as fault:
        line += text.rstrip().count("\n", 0, fault.pos)
        raise InputError(
            f"{name}, line {line}: the JSON is cut off or damaged ({fault.msg}). Mend that line, "
            "or export the file again."
        ) from fault
    except _RepeatedKey as fault:
        line += text.count("\n", 0, end)
        raise InputError(f"{name}, from line {line}: {fault}. Keep one.") from fault
    except RecursionError:
        raise limits.too_much(limits.NESTING, name, "levels of nesting") from None


@dataclass
class _Open:
    """A YAML list or mapping that is being read. `size` counts what its aliases stand for."""

    anchor: str | None = None
    is_mapping: bool = False
    items: list[Any] = field(default_factory=list)
    size: int = 1

    def closed(self) -> Any:
        if not self.is_mapping:
            return self.items
        if not all(isinstance(key, str) for key in self.items[::2]):
            raise ValueError("a key is empty, or is not plain text")
        mapping = _unique(list(zip(self.items[::2], self.items[1::2], strict=True)))
        merged = mapping.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            mapping = dict(defaults) | mapping
        return mapping


def yaml_values(content: bytes, name: str) -> list[Any]:
    """The documents of a YAML file, built from the parser's events so that limits hold early."""
    import yaml

    stack, anchors, aliased, line = [_Open()], dict[str | None, tuple[Any, int]](), 0, 0
    try:
        for event in yaml.parse(content, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            line = getattr(event.start_mark, "line", line)
            if "python" in (tag := getattr(event, "tag", None) or ""):
                raise ValueError(f"the tag {tag} asks for Python code, which is never run")
            match event:
                case yaml.CollectionStartEvent():
                    stack.append(_Open(event.anchor, isinstance(event, yaml.MappingStartEvent)))
                    limits.require_within(len(stack) - 1, limits.NESTING, name, "levels of nesting")
                    continue
                case yaml.CollectionEndEvent():
                    done = stack.pop()
                    value, size = anchors[done.anchor] = done.closed(), done.size
                case yaml.ScalarEvent():
                    null = not event.style and event.value in ("", "~", "null", ".nan")
                    value, size = anchors[event.anchor] = None if null else event.value, 1
                case yaml.AliasEvent():
                    if event.anchor not in anchors:
                        raise ValueError(f"the alias *{event.anchor} stands for nothing")
                    value, size = anchors[event.anchor]
                    aliased += size
                    limits.require_within(
                        aliased, limits.ALIASED_VALUES, name, "values in YAML aliases"
                    )
                case _:
                    continue
            stack[-1].items.append(value)
            stack[-1].size += size
    except InputError:
        raise
    except (yaml.YAMLError, ValueError, TypeError) as fault:
        line = getattr(getattr(fault, "problem_mark", None), "line", line)
        cause = getattr(fault, "problem", None) or getattr(fault, "reason", fault)
        raise InputError(
            f"{name}, line {line + 1}: the YAML is cut off or damaged ({cause}). Mend that line, "
            "or get the file again."
        ) from fault
    return [document for document in stack[0].items if document is not None]
