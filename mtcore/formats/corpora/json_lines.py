"""JSON lines, or an array, of `{"translation": {"de": ..., "en": ...}}` or its inner record."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from mtcore.errors import LopsideError, line_error
from mtcore.formats.corpora.columns import Column, one_line, side_of
from mtcore.text.languages import find_language

_OPENING = re.compile(r'\s*\{\s*"')
_ARRAY = re.compile(r"""\s*\[(?:\s*\{\s*"[^"\n]*"\s*:|\s*\[\s*"|\s*\n\s*"|"[^"\n]*",\s*")""")
_EXAMPLE = '{"translation": {"de": "ja", "en": "yes"}}'


def is_json_lines(lines: Sequence[str]) -> bool:
    """Whether a file is JSON lines, by its first lines.

    Plain text may have a line of JSON too, but seldom two at its start.
    """
    first = [line for line in lines[:10] if line.strip()][:2]
    return bool(first) and all(_OPENING.match(line) for line in first) and bool(_record(first[0]))


def is_json_array(lines: Sequence[str]) -> bool:
    return bool(_ARRAY.match("\n".join(line[:100] for line in lines[:10])))


def read_json_lines(lines: Sequence[str], name: object) -> list[Column]:
    """The columns of JSON lines, in the order of the first line's keys. A null is empty."""
    records = {number: _record(line) for number, line in enumerate(lines, 1) if line.strip()}
    return _columns(records, f"{name}, line")


def read_json_array(lines: Sequence[str], name: object) -> list[Column]:
    """Its items are records, pairs of strings, or the strings of one side."""
    try:
        items = json.loads("\n".join(lines))
        json.dumps(items, ensure_ascii=False).encode()  # an escape may be half a character
    except (ValueError, RecursionError) as error:
        problem = f"not valid JSON ({getattr(error, 'msg', error)}). Fix it, or export it again."
        raise line_error(name, getattr(error, "lineno", 1), problem) from None
    return _columns(dict(enumerate(map(_fields, items), 1)), f"{name}, item")


def _columns(records: dict[int, dict[str, Any]], place: str) -> list[Column]:
    keys = _text_keys(list(records.values()))
    for number, record in records.items():
        if not keys or not all(isinstance(record.get(key, 0), str | None) for key in keys):
            raise LopsideError(f"{place} {number}: expected JSON such as {_EXAMPLE}. Fix it.")
    return [
        Column.labelled([one_line(r[key] or "") for r in records.values()], key) for key in keys
    ]


def _text_keys(records: list[dict[str, Any]]) -> list[str]:
    """The keys with text, among those that most lines have: languages, or sides, or all."""
    counts = Counter(
        k for record in records for k, v in record.items() if isinstance(v, str | None)
    )
    keys = [key for key in counts if 2 * counts[key] > len(records) or len(counts) <= 2]
    values = [record.get("id") or "" for record in records]
    if "id" in keys and not any(" " in str(value) for value in values):  # or it is Indonesian
        keys.remove("id")
    languages = [key for key in keys if find_language(key) and not side_of(key)]
    sides = list(filter(side_of, keys))
    return next((found for found in (languages, sides) if len(found) > 1), keys)


def _record(line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
        json.dumps(record, ensure_ascii=False).encode()  # an escape may be half a character
    except (ValueError, RecursionError):
        return {}
    return _fields(record) if isinstance(record, dict) else {}


def _fields(item: Any) -> dict[str, Any]:
    if isinstance(item, dict):
        return inner if isinstance(inner := item.get("translation"), dict) else item
    return {str(k): text for k, text in enumerate(item if isinstance(item, list) else [item])}
