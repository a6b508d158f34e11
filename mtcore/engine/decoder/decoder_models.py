"""A system's language models and tables, opened once for any number of inputs."""

from collections.abc import Callable, Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtcore.engine.ngram.automaton import NgramModel
from mtcore.engine.ngram.binary_model import load_language_model
from mtcore.engine.phrases.binary_table import ORIENTATION_SCORES, PHRASES, BinaryTable
from mtcore.engine.phrases.text_table import TextTable
from mtcore.errors import LopsideError
from mtcore.formats.moses_ini import TRANSLATION, System
from mtcore.formats.phrase_table import PhraseTable, phrases_in
from mtcore.io.binary_copy import binary_form
from mtcore.kernels.hashing import SEED, build_index, find_all, hash_rows, mix_arrays
from mtcore.text.tokens import Sentence
from mtcore.text.vocabulary import spellings_of


def open_table(system: System) -> BinaryTable | TextTable:
    width = len(system.weights[TRANSLATION])
    if not (file := binary_form(system.tables, PHRASES)):
        return TextTable(system.phrase_table, system.reordering_table, width)
    table = BinaryTable.load(file)
    if (found := table.codes.shape[1] - ORIENTATION_SCORES) != width:
        problem = f"{system.phrase_table} has {found} scores, and not {width}"
        raise LopsideError(f"{problem}. Check num-features in moses.ini.")
    return table


class DecoderModels(NamedTuple):
    table: PhraseTable
    language_models: list[NgramModel]

    @classmethod
    def of(
        cls, system: System, open_model: Callable[[Path], NgramModel] = load_language_model
    ) -> "DecoderModels":
        return cls(open_table(system), list(map(open_model, system.language_models.values())))

    def count_phrases(self, texts: Sequence[Sequence[Sentence]]) -> list[int]:
        """For each text, how many of its distinct phrases the table has."""
        phrases = list(map(phrases_in, texts))
        wanted = build_index(np.unique(np.concatenate(phrases)))
        known = wanted.keys[self.table.entries(wanted)[0].sources]
        return [int(np.isin(own, known).sum()) for own in phrases]

    def known_words(self, words: Sequence[str]) -> set[str]:
        """Those that have an entry of their own in the phrase table."""
        keys = mix_arrays(np.full(len(words), SEED), hash_rows(spellings_of(words)))
        wanted = build_index(keys)
        table, _ = self.table.entries(wanted)
        return set(compress(words, np.isin(find_all(wanted, keys), table.sources)))
