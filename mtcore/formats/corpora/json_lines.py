"""Hugging Face's JSON lines: `{"translation": {"de": ..., "en": ...}}`, or with no outer key."""

import json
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
    texts: dict[str, list[str]] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        record = _record(line)
        texts = texts or {key: [] for key in _text_keys(record)}
        if not texts or not all(isinstance(record.get(key, 0), str | None) for key in texts):
            raise line_error(name, number, f"expected JSON such as {_EXAMPLE}. Fix the line.")
        for key, column in texts.items():
            column.append(one_line(record[key] or ""))
    return [Column.labelled(column, key) for key, column in texts.items()]


def _text_keys(record: dict[str, Any]) -> list[str]:
    keys = [key for key, value in record.items() if isinstance(value, str | None)]
    if len(keys) > 2:  # `id` is also the code of Indonesian
        return [key for key in keys if key != "id" and (side_of(key) or find_language(key))]
    return keys


def _record(line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
        json.dumps(record, ensure_ascii=False).encode()  # an escape may be half a character
    except (ValueError, RecursionError):
        return {}
    if not isinstance(record, dict):
        return {}
    return inner if isinstance(inner := record.get("translation"), dict) else record
