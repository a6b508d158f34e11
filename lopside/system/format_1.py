"""Open the parts of a system of format 1, or of its work directory, as today's objects."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mtcore.engine.decoder.decoder_models import DecoderModels, open_table
from mtcore.engine.ngram.automaton import ARC, STATE, UNKNOWN, Automaton, NgramModel
from mtcore.engine.phrases.binary_table import TRANSLATION_SCORES
from mtcore.formats.moses_ini import System
from mtcore.formats.phrase_table import LOWEST_SCORE, Entries
from mtcore.io.reading import read_lines
from mtcore.kernels.arrays import Array, ranges
from mtcore.kernels.hashing import Index, hash_rows
from mtcore.protection.text_rules import TextRules, capitalised_among
from mtcore.text.habits import Habits
from mtcore.text.truecasing import SENTENCE_ENDS, Truecaser
from mtcore.text.vocabulary import Vocabulary, spellings_of
from third_party.preparation import Preparation

_ENTRY = np.dtype([("target_at", "u4"), ("target_length", "u4"), ("probabilities", "f4", 10)])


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


def format_1_rules(source: Preparation) -> TextRules:
    """Its truecaser has all that it knows of its corpus."""
    usual = source.truecaser.usual if source.truecaser else ()
    return TextRules(source.language, capitalised=capitalised_among(usual, source.language))


def format_1_models(system: System) -> DecoderModels | None:
    """The arrays that lie in folders beside its text files, if it has those."""
    tables, ngrams = (Path(f"{file}.bin") for file in (system.phrase_table, system.language_model))
    if not ngrams.is_dir():
        return None
    automaton = Automaton(np.fromfile(ngrams / "arcs", ARC), np.fromfile(ngrams / "states", STATE))
    model = NgramModel(Vocabulary(_words(ngrams), UNKNOWN), automaton)
    return DecoderModels(_Table(tables) if tables.is_dir() else open_table(system), [model])


class _Table:
    """Each entry has its source's hash, and the place of its target phrase in the corpus."""

    def __init__(self, folder: Path) -> None:
        self._vocabulary = _words(folder)
        self._hashes = hash_rows(spellings_of(self._vocabulary))
        parts: dict[str, Any] = {"sources": np.int64, "entries": _ENTRY, "target": np.int32}
        maps = (np.asarray(np.memmap(folder / name, kind, "r")) for name, kind in parts.items())
        self._sources, self._entries, self._corpus = maps

    def entries(self, wanted: Index) -> tuple[Entries, Array]:
        starts, ends = (np.searchsorted(self._sources, wanted.keys, s) for s in ("left", "right"))
        rows = ranges(starts, ends - starts)
        entries = self._entries[rows.values]
        targets = ranges(entries["target_at"], entries["target_length"])
        words = self._corpus[targets.values]
        spellings = {self._hashes.item(k): self._vocabulary[k] for k in np.unique(words).tolist()}
        with np.errstate(divide="ignore"):
            logs = np.maximum(np.log(entries["probabilities"]), np.float32(LOWEST_SCORE))
        scores, orientations = np.hsplit(logs, [TRANSLATION_SCORES])
        sources = rows.row_numbers().astype(np.int32)
        return Entries(
            sources, targets.with_values(self._hashes[words]), scores, spellings
        ), orientations


def _words(folder: Path) -> list[str]:
    return json.loads((folder / "words.json").read_bytes())
