"""A back-off n-gram model as an automaton, so that a search state is one integer.

A state is the longest suffix of the history that can affect a score. Scores are natural logs.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.callbacks import call_step
from mtcore.kernels.hashing import SEED, mix, table_size
from mtcore.kernels.jit import inline_kernel, kernel
from mtcore.kernels.prefetch import prefetch
from mtcore.text.vocabulary import Vocabulary

SPECIAL_WORDS = ("<unk>", "<s>", "</s>")
UNKNOWN, BEGIN, END = range(3)
NO_HISTORY = 0

ARC = np.dtype([("key", "i8"), ("score", "f4"), ("state", "i4")])
STATE = np.dtype([("backoff", "f4"), ("shorter", "i4")])
FRAGMENT_STEP = np.dtype([("word", "i4"), ("state", "i4"), ("total", "f8")])
"""A word of a phrase out of context, with the state and the score of the phrase so far."""
LN_10 = math.log(10)


class Ngrams(NamedTuple):
    """The n-grams of one order, with an ARPA file's base-10 scores."""

    words: Array  # [count, order]
    scores: Array
    backoffs: Array

    @classmethod
    def join(cls, parts: Iterable["Ngrams"]) -> "Ngrams":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Automaton(NamedTuple):
    arcs: Array  # a hash table from (state, word); key 0 marks a free slot
    states: Array
    callback: int = 0  # the address of a `StepCallback` that stands in for both


@dataclass(frozen=True)
class NgramModel:
    vocabulary: Vocabulary
    automaton: Automaton
    order: int | None = None

    @classmethod
    def build(cls, vocabulary: Vocabulary, orders: list[Ngrams]) -> "NgramModel":
        """The model of these n-grams, lowest order first, which list each word and each prefix."""
        sizes = [len(ngrams.words) for ngrams in orders]
        return cls(vocabulary, build_automaton(sizes, orders), len(sizes))

    def score(self, sentences: Ragged, edges: bool = True) -> Array:
        """The score of each row of word ids: as a sentence, or with `edges` off as a fragment."""
        return _score_rows(self.automaton, sentences, edges)

    def fragments(self, phrases: Ragged, words: Sequence[str]) -> Array:
        """A `FRAGMENT_STEP` for each word of some phrases, whose values are places in `words`."""
        ids = self.vocabulary.ids(words)[phrases.values]
        return _read_fragments(self.automaton, phrases.with_values(ids))


def automaton_bytes(sizes: Sequence[int]) -> int:
    """The memory that the automaton takes, with so many n-grams of each order."""
    return table_size(sum(sizes)) * ARC.itemsize + sum(sizes[:-1]) * STATE.itemsize


def build_automaton(sizes: Sequence[int], parts: Iterable[Ngrams]) -> Automaton:
    """The automaton of some n-grams. Those of one order may come in several parts."""
    arcs = np.zeros(table_size(sum(sizes)), ARC)
    states = np.zeros(1 + sum(sizes[:-1]), STATE)
    automaton = Automaton(arcs, states)
    count = 1
    for ngrams in parts:
        count = _add_ngrams(automaton, ngrams, count, ngrams.words.shape[1] == len(sizes))
    _skip_idle_states(automaton)
    return automaton


def arc_table(sizes: Array, words: Array, following: Array, scores: Array) -> Array:
    """The hash table of some arcs, of which each state in turn has so many."""
    arcs = np.zeros(table_size(len(words)), ARC)  # NumPy's own memory is on huge pages
    _fill_arcs(arcs, sizes, words, following, scores)
    return arcs


@inline_kernel
def _fill_arcs(arcs: Array, sizes: Array, words: Array, following: Array, scores: Array) -> None:
    row = 0
    for state, size in enumerate(sizes):
        for _ in range(size):
            slot, key = _slot(arcs, state, int(words[row]))
            arcs[slot]["key"] = key
            arcs[slot]["score"] = scores[row]
            arcs[slot]["state"] = following[row]
            row += 1


@inline_kernel
def _slot(arcs: Array, state: int, word: int) -> tuple[int, int]:
    slot, key = _first_slot(arcs, state, word)
    while arcs[slot]["key"] != key and arcs[slot]["key"] != 0:
        slot = (slot + 1) & (len(arcs) - 1)
    return slot, key


@inline_kernel
def _first_slot(arcs: Array, state: int, word: int) -> tuple[int, int]:
    key = (state << 32) | (word + 1)
    return mix(SEED, key) & (len(arcs) - 1), key


@inline_kernel
def expect(model: Automaton, state: int, word: int) -> None:
    """Start to load the arcs that `advance` may need."""
    while state != NO_HISTORY and not model.callback:
        slot, _ = _first_slot(model.arcs, state, word)
        prefetch(model.arcs, slot)
        state = model.states[state]["shorter"]


@inline_kernel
def advance(model: Automaton, state: int, word: int) -> tuple[float, int]:
    """The word's score in a state, and the state after it."""
    if model.callback:
        return call_step(model.callback, state, word)
    score = 0.0
    while True:
        slot, _ = _slot(model.arcs, state, word)
        arc = model.arcs[slot]
        if arc["key"] != 0 or state == NO_HISTORY:
            return score + arc["score"], arc["state"]
        score += model.states[state]["backoff"]
        state = model.states[state]["shorter"]


@inline_kernel
def advance_span(
    model: Automaton, state: int, words: Array, start: int, end: int
) -> tuple[float, int]:
    total = 0.0
    for position in range(start, end):
        score, state = advance(model, state, words[position])
        total += score
    return total, state


@kernel
def _read_fragments(model: Automaton, rows: Ragged) -> Array:
    steps = np.empty(len(rows.values), FRAGMENT_STEP)
    for row in range(len(rows.offsets) - 1):
        state = NO_HISTORY
        total = 0.0
        for position in range(rows.offsets[row], rows.offsets[row + 1]):
            step = steps[position]
            step["word"] = rows.values[position]
            score, state = advance(model, state, step["word"])
            total += score
            step["total"] = total
            step["state"] = state
    return steps


@inline_kernel
def advance_fragment(
    model: Automaton, state: int, steps: Array, start: int, end: int
) -> tuple[float, int]:
    """As `advance_span`. Once the history no longer counts, the rest of the fragment is known."""
    total = 0.0
    for position in range(start, end):
        step = steps[position]
        score, state = advance(model, state, step["word"])
        total += score
        if state == step["state"]:
            return total + steps[end - 1]["total"] - step["total"], steps[end - 1]["state"]
    return total, state


@inline_kernel
def start_state(model: Automaton) -> int:
    _, state = advance(model, NO_HISTORY, BEGIN)
    return state


@kernel
def _score_rows(model: Automaton, rows: Ragged, edges: bool) -> Array:
    scores = np.empty(len(rows.offsets) - 1)
    first = start_state(model) if edges else NO_HISTORY
    for row in range(len(scores)):
        start = rows.offsets[row]
        end = rows.offsets[row + 1]
        score, state = advance_span(model, first, rows.values, start, end)
        end_score, _ = advance(model, state, END) if edges else (0.0, 0)
        scores[row] = score + end_score
    return scores


@kernel
def _add_ngrams(model: Automaton, ngrams: Ngrams, count: int, is_highest: bool) -> int:
    """Add arcs, and a state for each n-gram that can be extended. A NaN score backs off."""
    last = ngrams.words.shape[1] - 1
    path = np.zeros(last + 1, np.int64)  # the states along the previous n-gram
    for row in range(len(ngrams.words)):
        words = ngrams.words[row]
        shared = 0
        while row > 0 and shared < last and words[shared] == ngrams.words[row - 1, shared]:
            shared += 1
        for k in range(shared, last):
            _, path[k + 1] = advance(model, path[k], words[k])
        context = model.states[path[last]]
        lower, shorter = advance(model, context["shorter"], words[last]) if last else (0.0, 0)
        slot, key = _slot(model.arcs, path[last], words[last])
        arc = model.arcs[slot]
        score = ngrams.scores[row] * LN_10
        arc["key"] = key
        arc["state"] = shorter if is_highest else count
        arc["score"] = context["backoff"] + lower if math.isnan(score) else score
        if not is_highest:
            model.states[count]["backoff"] = ngrams.backoffs[row] * LN_10
            model.states[count]["shorter"] = shorter
            count += 1
    return count


@kernel
def _skip_idle_states(model: Automaton) -> None:
    """Route arcs past states with no arcs and no back-off, so that more hypotheses recombine."""
    useful = np.zeros(len(model.states), np.bool_)
    for arc in model.arcs:
        useful[arc["key"] >> 32] = True
    stand_in = np.arange(len(model.states)).astype(np.int32)
    for state in range(1, len(model.states)):
        if not useful[state] and model.states[state]["backoff"] == 0:
            stand_in[state] = stand_in[model.states[state]["shorter"]]
    for slot in range(len(model.arcs)):
        model.arcs[slot]["state"] = stand_in[model.arcs[slot]["state"]]
