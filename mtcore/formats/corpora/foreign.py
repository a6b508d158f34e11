"""Text files with a structure that Lopside does not read, and must not take for sentences."""

import re
from collections.abc import Sequence

from mtcore.errors import LopsideError

_CUES = "Extract the text of the cues, with a sentence on each line"
_KINDS = (
    (r"[0-9]+\s*\n[0-9:,.]{8,12} +--> ", "SRT subtitles", _CUES),
    (r"WEBVTT\b", "WebVTT subtitles", _CUES),
    (r"\[Script Info\]", "SubStation subtitles", _CUES),
    (r"(?i)<!doctype html|<html[\s>]", "an HTML page", "Give its paragraphs, one on each line"),
    (r"<\?xml\s", "XML of another kind", "Give TMX, XLIFF or WMT's XML"),
    (r'\{\s*\n\s*"[^"\n]*"\s*:', "one JSON object", "Give an array of records, or JSON lines"),
)


def refuse_foreign(lines: Sequence[str], name: object) -> None:
    start = "\n".join(line[:200] for line in lines[:10]).lstrip()
    for pattern, kind, remedy in _KINDS:
        if re.match(pattern, start):
            raise LopsideError(f"{name} holds {kind}, and not a sentence on each line. {remedy}.")
