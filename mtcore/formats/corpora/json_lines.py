"""Hugging Face's JSON lines: `{"translation": {"de": ..., "en": ...}}`, or with no outer key."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from mtcore.errors import line_error
from mtcore.formats.corpora.columns import Column, one_line, side_of
from mtcore.text.languages import find_language

_EXAMPLE = '{"translation": {"de": "ja", "en": "yes"}}'


def is_json_lines(lines: Sequence[str]) -> bool:
    """Plain text may have a line of JSON too, but seldom two at its start."""
    first = [line for line in lines[:10] if line.strip()][:2]
    return (
        bool(first) and all(line.lstrip()[0] == "{" for line in first) and bool(_record(first[0]))
    )


def read_json_lines(lines: Sequence[str], name: object) -> list[Column]:
    """The columns are in the order of the first line's keys. A null is an empty sentence."""
    records = {number: _record(line) for number, line in enumerate(lines, 1) if line.strip()}
    keys = _text_keys(list(records.values()))
    for number, record in records.items():
        if not keys or not all(isinstance(record.get(key, 0), str | None) for key in keys):
            raise line_error(name, number, f"expected JSON such as {_EXAMPLE}. Fix the line.")
    return [
        Column.labelled([one_line(r[key] or "") for r in records.values()], key) for key in keys
    ]


def _text_keys(records: list[dict[str, Any]]) -> list[str]:
    """Of more than two, those that most lines have, and that name a side or a language."""
    counts = Counter(
        k for record in records for k, v in record.items() if isinstance(v, str | None)
    )
    if len(counts) <= 2:
        return list(counts)
    usual = (key for key, count in counts.items() if 2 * count > len(records))
    return [key for key in usual if key != "id" and (side_of(key) or find_language(key))]


def _record(line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
        json.dumps(record, ensure_ascii=False).encode()  # an escape may be half a character
    except (ValueError, RecursionError):
        return {}
    if not isinstance(record, dict):
        return {}
    return inner if isinstance(inner := record.get("translation"), dict) else record
