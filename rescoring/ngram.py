"""An n-gram model as a word-ordering model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mtcore.arrays import Array
from mtcore.jit import kernel
from mtcore.ngram.model import END, Automaton, NgramModel, advance, start_state
from mtcore.text import Sentence


@dataclass(frozen=True)
class NgramWordModel:
    model: NgramModel

    def score(self, sentences: Sequence[Sentence]) -> Array:
        return self.model.score(self.model.vocabulary.encode(sentences))

    def begin(self, bags: Sequence[Sentence]) -> "_Prefixes":
        words = self.model.vocabulary.encode(bags).values.reshape(len(bags), -1)
        states = np.full((len(bags), 1), start_state(self.model.automaton), np.int32)
        return _Prefixes(self.model.automaton, words, states)


class _Prefixes:
    def __init__(self, automaton: Automaton, words: Array, states: Array) -> None:
        self._automaton, self._words, self._states = automaton, words, states
        self._scores, self._next_states = _advance_all(automaton, states, words)

    def next_scores(self) -> Array:
        return self._scores

    def extend(self, parents: Array, slots: Array) -> "_Prefixes":
        states = self._next_states[np.arange(len(parents))[:, None], parents, slots]
        return _Prefixes(self._automaton, self._words, np.ascontiguousarray(states))

    def end_scores(self) -> Array:
        ends = np.full((len(self._words), 1), END, np.int32)
        return _advance_all(self._automaton, self._states, ends)[0][..., 0]


@kernel
def _advance_all(model: Automaton, states: Array, words: Array) -> tuple[Array, Array]:
    shape = (*states.shape, words.shape[1])
    scores, following = np.empty(shape), np.empty(shape, np.int32)
    for bag in range(len(words)):
        for prefix in range(states.shape[1]):
            for slot in range(words.shape[1]):
                score, state = advance(model, states[bag, prefix], words[bag, slot])
                scores[bag, prefix, slot], following[bag, prefix, slot] = score, state
    return scores, following
