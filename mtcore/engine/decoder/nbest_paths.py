"""The n best distinct translations in a finished search.

A path is an earlier path up to some hypothesis, where it takes a rival that was recombined there
and follows its back-pointers. Each path that is found queues its own detours (Eppstein 1998).
"""

from typing import NamedTuple

import numpy as np

from mtcore.engine.decoder.hypotheses import NO_RIVAL, ROOT, Search, Source, add_features
from mtcore.engine.decoder.stack_search import search_sentence
from mtcore.kernels.arrays import Array, Ragged, Record
from mtcore.kernels.hashing import SEED, claim, empty_index, mix
from mtcore.kernels.heap import drop_best, new_heap, push
from mtcore.kernels.jit import inline_kernel, kernel

_PATHS_PER_TRANSLATION = 20  # Moses' n-best-factor
_DETOUR = np.dtype([("path", "i4"), ("step", "i4"), ("rival", "i4")])


class Translations(NamedTuple):
    """One sentence's translations, best first."""

    phrases: Ragged  # [phrase, 3]: option, source start, source end
    values: Array  # [translation, feature]


@kernel
def translate_sentences(
    search: Search, spans: Ragged, swaps: Ragged, counts: Array
) -> list[Translations]:
    """Many sentences in one call, so that a thread seldom waits for the GIL."""
    found = []
    for k, count in enumerate(counts):
        own = spans.values[spans.offsets[k] : spans.offsets[k + 1]]
        rewards = swaps.values[swaps.offsets[k] : swaps.offsets[k + 1]]
        source = Source(own, rewards.reshape(-1, len(own) + 1))
        found.append(_translate_sentence(search, source, count))
    return found


@kernel
def _translate_sentence(search: Search, source: Source, count: int) -> Translations:
    hypotheses, best = search_sentence(search, source, count > 1)
    paths = _distinct_paths(search, hypotheses, best, len(source.spans), count)
    values = np.zeros((len(paths), len(search.weights)))
    phrases = np.empty((paths.size, 3), np.int32)
    offsets = np.zeros(len(paths) + 1, np.int64)
    for k in range(len(paths)):
        at = offsets[k]
        for index in paths[k, ::-1]:
            if index != ROOT:
                step = hypotheses[index]
                add_features(search, source, hypotheses, step, values[k])
                row = phrases[at]
                row[0] = step["option"]
                row[1] = step["start"]
                row[2] = step["end"]
                at += 1
        offsets[k + 1] = at
    return Translations(Ragged(phrases[: offsets[-1]].copy(), offsets), values)


@kernel
def _distinct_paths(search: Search, hypotheses: Array, best: int, size: int, count: int) -> Array:
    """Rows of hypotheses, last phrase first, padded with the root."""
    tries = count * _PATHS_PER_TRANSLATION
    paths = np.empty((tries, size + 1), np.int32)
    detours = np.empty(tries * (size + 1) + 1, _DETOUR)
    heap = new_heap(tries * (size + 1) + 1)
    detours[0]["path"] = 0
    detours[0]["step"] = 0
    detours[0]["rival"] = best
    waiting = push(heap, 0, 0.0, 0)
    offered = 1
    texts = empty_index(np.empty(tries, np.int64))
    kept = np.empty(count, np.int64)
    found = 0
    for path in range(tries):
        if not waiting or found == count:
            break
        score = heap.priorities[0]
        detour = detours[heap.items[0]]
        _follow(hypotheses, paths, path, detour)
        texts.keys[path] = _hash_text(search, hypotheses, paths[path])
        if claim(texts, path) == path:
            kept[found] = path
            found = found + 1
        waiting = drop_best(heap, waiting)
        for step in range(detour["step"], size):
            taken = hypotheses[paths[path, step]]
            if taken["rival"] != NO_RIVAL:
                offer = detours[offered]
                loss = taken["score"] - hypotheses[taken["rival"]]["score"]
                offer["path"] = path
                offer["step"] = step
                offer["rival"] = taken["rival"]
                waiting = push(heap, waiting, score - loss, offered)
                offered = offered + 1
    return paths[kept[:found]]


@inline_kernel
def _follow(hypotheses: Array, paths: Array, path: int, detour: Record) -> None:
    for step in range(detour["step"]):
        paths[path, step] = paths[detour["path"], step]
    index = detour["rival"]
    for step in range(detour["step"], paths.shape[1]):
        paths[path, step] = index
        if index != ROOT:
            index = hypotheses[index]["parent"]


@inline_kernel
def _hash_text(search: Search, hypotheses: Array, path: Array) -> int:
    words = search.options.words
    state = SEED
    for index in path:
        if index != ROOT:
            option = hypotheses[index]["option"]
            for position in range(words.offsets[option + 1] - 1, words.offsets[option] - 1, -1):
                state = mix(state, words.values[position])
    return state
