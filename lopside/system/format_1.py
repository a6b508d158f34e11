"""The preparation of text that systems of format 1, and their work directories, had by options."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mtcore.io.reading import read_lines
from mtcore.text.habits import Habits
from mtcore.text.truecasing import SENTENCE_ENDS, Truecaser
from third_party.preparation import Preparation


def format_1_preparation(options: Mapping[str, Any], folder: Path, side: str) -> Preparation:
    """One side's preparation, from `languages`, `tokenize`, `casing` and any files of that side."""
    language = options["languages"][side == "target"]
    cases = folder / f"{side}.cases"
    pieces = folder / f"{side}.pieces"
    return Preparation(
        language,
        "raw" if options["tokenize"] else "tokenised",
        straightens=False,
        habits=Habits(capitals=("", *SENTENCE_ENDS)),
        casing=options["casing"],
        truecaser=Truecaser(language, read_lines(cases), None) if cases.exists() else None,
        pieces=pieces.read_bytes() if pieces.exists() else b"",
    )
