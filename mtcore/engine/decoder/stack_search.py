"""Stack decoding (Koehn 2004), with one stack for each number of covered source words.

A stack is filled best first. Each way to extend a hypothesis by a span enters a heap with an
estimate that lacks only the language model's context. The best one is scored in full and gives
its place to the span's next option, until `pop_limit` have been scored.
"""

from typing import NamedTuple

import numpy as np

from mtcore.engine.decoder import translation_options as columns
from mtcore.engine.decoder.translation_options import FORWARD, Options
from mtcore.engine.ngram.automaton import END, Automaton, advance, advance_span, start_state
from mtcore.engine.phrases.extract_pairs import DISCONTINUOUS, MONOTONE, SWAP
from mtcore.kernels.arrays import Array, Record
from mtcore.kernels.hashing import claim, empty_index, mix
from mtcore.kernels.heap import Heap, drop_best, heapify, new_heap, sink
from mtcore.kernels.jit import inline_kernel, kernel

MAX_DISTORTION = 62
ROOT = 0
NO_RIVAL = -1
_THERE_AND_BACK = 1.5  # once the gap is filled, a shorter jump leads on

HYPOTHESIS = np.dtype(
    [
        ("score", "f8"),
        ("future", "f8"),
        ("owed", "f8"),  # the estimated score of the jumps that its gaps call for
        ("window", "i8"),  # bit k says whether source word gap + k is covered
        ("gap", "i4"),  # the first source word that is not
        ("start", "i4"),  # the last phrase
        ("end", "i4"),
        ("option", "i4"),
        ("parent", "i4"),
        ("rival", "i4"),  # the next best hypothesis that recombined with this one
        ("state", "i4"),
        ("model_score", "f4"),  # of the last phrase
        ("second_state", "i4"),  # the same two for any second language model, or else 0
        ("second_score", "f4"),
    ]
)
_EXTENSION = np.dtype(
    [
        ("score", "f8"),  # the parent's, plus all that does not depend on the option
        ("future", "f8"),
        ("owed", "f8"),
        ("parent", "i4"),
        ("start", "i4"),
        ("end", "i4"),
        ("option", "i4"),
        ("options_end", "i4"),
        ("orientation", "i4"),
    ]
)


class Search(NamedTuple):
    """The models, weights and limits that all sentences share."""

    options: Options
    model: Automaton
    second_model: Automaton  # read only if the options have words for it
    weights: Array
    distortion_limit: int
    stack_size: int
    pop_limit: int
    early_distortion: bool


class Source(NamedTuple):
    spans: Array  # [start, length - 1]: the phrase there, or -1
    swaps: Array  # [l, r]: the LOP reward for putting all of the first r words before word l


class _Chart(NamedTuple):
    hypotheses: Array
    stacks: Array  # [covered words, rank]: a hypothesis
    sizes: Array
    future: Array  # [start, end]: the best estimate for a stretch of the source


@kernel
def search_sentence(search: Search, source: Source) -> tuple[Array, int]:
    """All the hypotheses that were scored, and the index of the best complete one."""
    size = len(source.spans)
    chart = _new_chart(search, source)
    capacity = search.stack_size * source.spans.shape[1] * (min(search.distortion_limit, size) + 1)
    extensions = np.empty(capacity, _EXTENSION)
    heap = new_heap(capacity)
    count = 1
    for covered in range(1, size + 1):
        waiting = _list_extensions(search, source, chart, covered, extensions, heap)
        end = _pop_extensions(search, chart, extensions, heap, waiting, count)
        _recombine(search, chart, covered, count, end)
        count = end
    return chart.hypotheses, chart.stacks[size, 0]


@inline_kernel
def add_features(
    search: Search, source: Source, hypotheses: Array, step: Record, out: Array
) -> None:
    """Add the unweighted feature values of a hypothesis' last phrase to `out`."""
    parent = hypotheses[step["parent"]]
    values = search.options.values
    for feature in range(columns.DISTORTION, len(out)):
        out[feature] += values[step["option"], feature]
    turn = _orientation(parent, step["start"], step["end"])
    out[turn] += values[step["option"], turn]
    if step["parent"] != ROOT:
        out[FORWARD + turn] += values[parent["option"], FORWARD + turn]
    out[columns.DISTORTION] -= abs(step["start"] - parent["end"])
    out[columns.LANGUAGE_MODEL] += step["model_score"]
    out[columns.SECOND_MODEL] += step["second_score"]
    out[columns.LINEAR_ORDERING] += _swap_reward(source, parent, step["start"], step["end"])


@inline_kernel
def _orientation(parent: Record, start: int, end: int) -> int:
    if start == parent["end"]:
        return MONOTONE
    return SWAP if end == parent["start"] else DISCONTINUOUS


@inline_kernel
def _swap_reward(source: Source, parent: Record, start: int, end: int) -> float:
    """The LOP reward for translating a span before the words left open on its left."""
    reward = 0.0
    if len(source.swaps):
        for word in range(parent["gap"], start):
            if not parent["window"] >> (word - parent["gap"]) & 1:
                reward += source.swaps[word, end] - source.swaps[word, start]
    return reward


@kernel
def _new_chart(search: Search, source: Source) -> _Chart:
    size = len(source.spans)
    future = np.zeros((size + 1, size + 1))
    for start in range(size - 1, -1, -1):
        future[start, start + 1 :] = -np.inf
        for middle in range(start + 1, min(start + source.spans.shape[1], size) + 1):
            phrase = source.spans[start, middle - start - 1]
            if phrase >= 0:
                best = search.options.estimate[search.options.starts[phrase]]
                for end in range(middle, size + 1):
                    future[start, end] = max(future[start, end], best + future[middle, end])
    hypotheses = np.empty(1 + size * search.pop_limit, HYPOTHESIS)
    root = hypotheses[ROOT]
    root["score"] = 0
    root["future"] = future[0, size]
    root["state"] = start_state(search.model)
    root["second_state"] = start_state(search.second_model) if _has_second(search) else 0
    root["window"] = root["gap"] = root["start"] = root["end"] = 0
    root["rival"] = NO_RIVAL
    stacks = np.zeros((size + 1, search.stack_size), np.int32)
    sizes = np.zeros(size + 1, np.int32)
    sizes[0] = 1
    return _Chart(hypotheses, stacks, sizes, future)


@inline_kernel
def _list_extensions(
    search: Search, source: Source, chart: _Chart, covered: int, extensions: Array, heap: Heap
) -> int:
    """Queue every allowed extension of an earlier stack that covers `covered` words."""
    count = 0
    size = len(source.spans)
    limit = search.distortion_limit
    for length in range(1, min(covered, source.spans.shape[1]) + 1):
        for index in chart.stacks[covered - length, : chart.sizes[covered - length]]:
            parent = chart.hypotheses[index]
            gap = parent["gap"]
            # A span that skips the gap must end near enough to jump back to it.
            for start in range(gap, min(max(gap, gap + limit - length), size - length) + 1):
                phrase = source.spans[start, length - 1]
                overlaps = parent["window"] >> (start - gap) & ((1 << length) - 1)
                if phrase >= 0 and not overlaps and abs(start - parent["end"]) <= limit:
                    extension = extensions[count]
                    extension["parent"] = index
                    extension["start"] = start
                    extension["end"] = start + length
                    extension["option"] = search.options.starts[phrase]
                    extension["options_end"] = search.options.starts[phrase + 1]
                    _score_extension(search, source, chart, extension)
                    heap.priorities[count] = _priority(search, extension)
                    heap.items[count] = count
                    count += 1
    heapify(heap, count)
    return count


@inline_kernel
def _score_extension(search: Search, source: Source, chart: _Chart, extension: Record) -> None:
    parent = chart.hypotheses[extension["parent"]]
    start = extension["start"]
    end = extension["end"]
    extension["orientation"] = _orientation(parent, start, end)
    score = parent["score"] - search.weights[columns.DISTORTION] * abs(start - parent["end"])
    score += search.weights[columns.LINEAR_ORDERING] * _swap_reward(source, parent, start, end)
    if extension["parent"] != ROOT:
        score += search.options.orientations[parent["option"], FORWARD + extension["orientation"]]
    left, right = _open_stretch(parent, start, end, len(source.spans))
    change = chart.future[left, start] + chart.future[end, right] - chart.future[left, right]
    extension["score"] = score
    extension["future"] = parent["future"] + change
    extension["owed"] = _owed(search.weights, parent, start, end) if search.early_distortion else 0


@inline_kernel
def _owed(weights: Array, parent: Record, start: int, end: int) -> float:
    """A hypothesis that leaves a gap must jump back to it (Moore and Quirk 2007).

    If it is charged for that at once, the search needs under half as many pops.
    """
    turn = max(weights[DISCONTINUOUS] + weights[FORWARD + DISCONTINUOUS], 0.0)
    covered = end - parent["gap"]
    if start > parent["gap"]:
        return -turn - _THERE_AND_BACK * weights[columns.DISTORTION] * covered
    return -turn / 2 if parent["window"] >> covered else 0.0


@inline_kernel
def _open_stretch(parent: Record, start: int, end: int, size: int) -> tuple[int, int]:
    """The run of uncovered words around a span."""
    gap = parent["gap"]
    window = parent["window"]
    while start > gap and not window >> (start - 1 - gap) & 1:
        start -= 1
    if not window >> (end - gap):
        return start, size
    while not window >> (end - gap) & 1:
        end += 1
    return start, end


@inline_kernel
def _priority(search: Search, extension: Record) -> float:
    option = extension["option"]
    options = search.options
    local = options.estimate[option] + options.orientations[option, extension["orientation"]]
    return extension["score"] + extension["future"] + extension["owed"] + local


@inline_kernel
def _pop_extensions(
    search: Search, chart: _Chart, extensions: Array, heap: Heap, waiting: int, count: int
) -> int:
    stop = count + search.pop_limit
    while waiting and count < stop:
        extension = extensions[heap.items[0]]
        _extend(search, chart, extension, chart.hypotheses[count])
        count += 1
        extension["option"] += 1
        if extension["option"] < extension["options_end"]:
            sink(heap, waiting, 0, _priority(search, extension), heap.items[0])
        else:
            waiting = drop_best(heap, waiting)
    return count


@inline_kernel
def _extend(search: Search, chart: _Chart, extension: Record, new: Record) -> None:
    parent = chart.hypotheses[extension["parent"]]
    option = extension["option"]
    options = search.options
    start = extension["start"]
    end = extension["end"]
    gap = parent["gap"]
    window = parent["window"] | ((1 << (end - start)) - 1) << (start - gap)
    while window & 1:
        window = window >> 1
        gap = gap + 1
    is_last = gap == len(chart.sizes) - 1
    score, state = _read_option(search.model, options, 0, option, parent["state"], is_last)
    local = options.score[option] + options.orientations[option, extension["orientation"]]
    new["score"] = extension["score"] + local + search.weights[columns.LANGUAGE_MODEL] * score
    new["second_state"] = 0
    new["second_score"] = 0
    if _has_second(search):
        second = _read_option(
            search.second_model, options, 1, option, parent["second_state"], is_last
        )
        new["second_score"], new["second_state"] = second
        new["score"] += search.weights[columns.SECOND_MODEL] * new["second_score"]
    new["future"] = extension["future"]
    new["owed"] = 0.0 if is_last else extension["owed"]
    new["window"] = window
    new["gap"] = gap
    new["start"] = start
    new["end"] = end
    new["option"] = option
    new["parent"] = extension["parent"]
    new["rival"] = NO_RIVAL
    new["state"] = state
    new["model_score"] = score


@inline_kernel
def _has_second(search: Search) -> bool:
    return len(search.options.model_words) > 1


@inline_kernel
def _read_option(
    model: Automaton, options: Options, number: int, option: int, state: int, is_last: bool
) -> tuple[float, int]:
    """A language model's score for an option's words, and its state after them."""
    first, last = options.words.offsets[option : option + 2]
    score, state = advance_span(model, state, options.model_words[number], first, last)
    if is_last:
        end_score, _ = advance(model, state, END)
        score += end_score
    return score, state


@kernel
def _recombine(search: Search, chart: _Chart, covered: int, first: int, end: int) -> None:
    """Stack the best hypothesis of each state, and chain the others behind it for n-best lists."""
    new = chart.hypotheses[first:end]
    keys = np.zeros(len(new), np.int64)
    costs = np.empty(len(new))
    for k in range(len(new)):
        costs[k] = -new[k]["score"] - new[k]["future"] - new[k]["owed"]
        if covered < len(chart.sizes) - 1:
            keys[k] = _state_key(search, new[k])
    index = empty_index(keys)
    worst = np.empty(len(new), np.int64)
    for k in np.argsort(costs):
        winner = claim(index, k)
        if winner != k:
            new[worst[winner]]["rival"] = first + k
        elif chart.sizes[covered] < search.stack_size:
            chart.stacks[covered, chart.sizes[covered]] = first + k
            chart.sizes[covered] += 1
        worst[winner] = k


@inline_kernel
def _state_key(search: Search, hypothesis: Record) -> int:
    key = mix(search.options.state[hypothesis["option"]], hypothesis["window"])
    states = hypothesis["second_state"] << 32 | hypothesis["state"]
    key = mix(mix(key, states), hypothesis["gap"] << 16 | hypothesis["end"])
    has_orientations = search.weights[SWAP] != 0 or search.weights[FORWARD + SWAP] != 0
    return mix(key, hypothesis["start"]) if has_orientations else key
