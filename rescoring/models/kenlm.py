"""A user's binary KenLM model as a word-ordering model. It is far slower than its ARPA file."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mtcore.io.model_file import ModelFile
from mtcore.kernels.arrays import Array
from mtcore.text.tokens import Sentence
from rescoring.models.ngram import NGRAM
from rescoring.wordmodel import Sources, Traits, padded_bags
from third_party.kenlm_binary import KenLM
from third_party.preparation import UNRECORDED, Preparations

KENLM = "kenlm"


@dataclass(frozen=True)
class KenlmWordModel:
    model: KenLM
    preparations: Preparations = Preparations(target=UNRECORDED)  # noqa: RUF009 (immutable)
    copy: TemporaryDirectory[str] | None = None
    """The folder of its binary, if that came out of a model file. KenLM reads only from disk."""

    @classmethod
    def load(cls, file: ModelFile) -> "KenlmWordModel":
        copy = TemporaryDirectory()
        path = Path(copy.name, KENLM)
        file.arrays[KENLM].tofile(path)
        return cls(KenLM(path), copy=copy)

    def as_file(self) -> ModelFile:
        return ModelFile(KENLM, {}, {KENLM: np.fromfile(self.model.path, np.uint8)})

    @property
    def traits(self) -> Traits:
        return Traits(NGRAM, "nothing", max(self.model.order - 1, 1))

    def score(self, sentences: Sequence[Sentence], sources: Sources = None) -> Array:
        steps = (self.model.advance(self.model.start, " ".join(words)) for words in sentences)
        return np.array([score + self.model.end(state) for score, state in steps])

    def unigrams(self, units: Sequence[str]) -> Array:
        return np.array([sum(map(self.model.unigram, unit.split(" "))) for unit in units])

    def begin(self, bags: Sequence[Sentence], sources: Sources = None) -> "_Prefixes":
        states = [[self.model.start] for _ in bags]
        return _Prefixes(cache(self.model.advance), self.model.end, padded_bags(bags), states)


@dataclass(frozen=True)
class _Prefixes:
    advance: Callable[[Hashable, str], tuple[float, Hashable]]
    end: Callable[[Hashable], float]
    bags: Sequence[Sentence]
    states: list[list[Hashable]]

    def next_scores(self) -> Array:
        def scores(bag: Sentence, states: list[Hashable]) -> list[list[float]]:
            return [[self.advance(state, unit)[0] for unit in bag] for state in states]

        return np.array(list(map(scores, self.bags, self.states)))

    def extend(self, parents: Array, slots: Array) -> tuple["_Prefixes", float]:
        states = [
            [self.advance(self.states[k][parent], self.bags[k][slot])[1] for parent, slot in steps]
            for k, steps in enumerate(np.dstack([parents, slots]))
        ]
        return _Prefixes(self.advance, self.end, self.bags[: len(states)], states), 0.0

    def end_scores(self) -> Array:
        return np.array([list(map(self.end, states)) for states in self.states])
