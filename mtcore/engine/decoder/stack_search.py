"""Stack decoding (Koehn 2004), with one stack for each number of covered source words.

Each way to extend an earlier hypothesis, by a span and one of its options, has an estimate that
lacks only the language model's context. The `pop_limit` best are scored in full, as in cube
pruning, and the best of those make the stack.
"""

from typing import NamedTuple

import numpy as np

from mtcore.engine.decoder import translation_options as columns
from mtcore.engine.decoder.hypotheses import (
    HYPOTHESIS,
    NO_RIVAL,
    ROOT,
    Search,
    Source,
    add_model_scores,
    has_second,
    orientation,
    state_key,
    swap_reward,
)
from mtcore.engine.decoder.translation_options import FORWARD
from mtcore.engine.ngram.automaton import (
    expect,
    start_state,
)
from mtcore.engine.phrases.extract_pairs import DISCONTINUOUS, MONOTONE
from mtcore.kernels.arrays import Array, Record
from mtcore.kernels.hashing import Index, claim, empty_index
from mtcore.kernels.jit import inline_kernel, kernel
from mtcore.kernels.selection import Ranking, keep_best, new_ranking

MAX_DISTORTION = 62
_THERE_AND_BACK = 1.5  # once the gap is filled, a shorter jump leads on

_EXTENSION = np.dtype(
    [
        ("score", "f8"),  # the parent's, plus all that does not depend on the option
        ("future", "f8"),
        ("owed", "f8"),
        ("parent", "i4"),
        ("start", "i4"),
        ("end", "i4"),
        ("phrase", "i4"),
        ("orientation", "i4"),
    ]
)


class _Chart(NamedTuple):
    hypotheses: Array
    stacks: Array  # [covered words, rank]: a hypothesis
    sizes: Array
    future: Array  # [start, end]: the best estimate for a stretch of the source


class _Room(NamedTuple):
    """What filling one stack needs, which serves again for the next."""

    extensions: Array
    of_extensions: Ranking
    of_options: Ranking  # an item has an extension's number above the bits of an option's
    of_hypotheses: Ranking
    states: Index
    winners: Array  # for the first hypothesis of each state, its best one's place in the ranking


@kernel
def search_sentence(search: Search, source: Source, with_rivals: bool) -> tuple[Array, int]:
    """All the hypotheses that were scored, and the index of the best complete one."""
    size = len(source.spans)
    chart = _new_chart(search, source)
    room = _new_room(search, source)
    first = 1
    for covered in range(1, size + 1):
        count = _list_extensions(search, source, chart, room, covered)
        count = _choose_options(search, room, count)
        new = chart.hypotheses[first : first + count]
        for k in range(count):
            item = room.of_options.items[k]
            _extend(search, chart, room.extensions[item >> 32], item & 0xFFFFFFFF, new[k])
        for k in range(count):
            add_model_scores(search, new[k], covered == size)
        _fill_stack(search, chart, room, covered, first, count)
        if with_rivals:
            _chain_rivals(room.states, new, first)
        first += count
    return chart.hypotheses, chart.stacks[size, 0]


@kernel
def _new_chart(search: Search, source: Source) -> _Chart:
    size = len(source.spans)
    future = np.zeros((size + 1, size + 1))
    for start in range(size - 1, -1, -1):
        future[start, start + 1 :] = -np.inf
        for middle in range(start + 1, min(start + source.spans.shape[1], size) + 1):
            phrase = source.spans[start, middle - start - 1]
            if phrase >= 0:
                best = _best_estimate(search, phrase)
                for end in range(middle, size + 1):
                    future[start, end] = max(future[start, end], best + future[middle, end])
    hypotheses = np.empty(1 + size * search.pop_limit, HYPOTHESIS)
    root = hypotheses[ROOT]
    root["score"] = 0
    root["future"] = future[0, size]
    root["state"] = start_state(search.model)
    root["second_state"] = start_state(search.second_model) if has_second(search) else 0
    root["window"] = root["gap"] = root["start"] = root["end"] = 0
    root["rival"] = NO_RIVAL
    stacks = np.zeros((size + 1, search.stack_size), np.int32)
    sizes = np.zeros(size + 1, np.int32)
    sizes[0] = 1
    return _Chart(hypotheses, stacks, sizes, future)


@kernel
def _new_room(search: Search, source: Source) -> _Room:
    size, longest = source.spans.shape
    capacity = search.stack_size * longest * (min(search.distortion_limit, size) + 1)
    starts = search.options.starts
    most_options = 0
    for phrase in source.spans.ravel():
        if phrase >= 0:
            most_options = max(most_options, starts[phrase + 1] - starts[phrase])
    pops = search.pop_limit
    return _Room(
        np.empty(capacity, _EXTENSION),
        new_ranking(capacity),
        new_ranking(min(capacity, pops) * most_options),
        new_ranking(pops),
        empty_index(np.empty(pops, np.int64)),
        np.empty(pops, np.int64),
    )


@inline_kernel
def _best_estimate(search: Search, phrase: int) -> float:
    """With early distortion, it includes the orientations of a phrase that stays in its place."""
    options = search.options
    best = -np.inf
    for option in range(options.starts[phrase], options.starts[phrase + 1]):
        turns = options.orientations[option]
        in_place = turns[MONOTONE] + turns[FORWARD + MONOTONE]
        best = max(best, options.estimate[option] + search.early_distortion * in_place)
    return best


@inline_kernel
def _list_extensions(
    search: Search, source: Source, chart: _Chart, room: _Room, covered: int
) -> int:
    """Rank every allowed extension that covers `covered` words, by its first option."""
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
                    extension = room.extensions[count]
                    extension["parent"] = index
                    extension["start"] = start
                    extension["end"] = start + length
                    extension["phrase"] = phrase
                    _score_extension(search, source, chart, extension)
                    priority = _priority(search, extension, search.options.starts[phrase])
                    room.of_extensions.priorities[count] = priority
                    room.of_extensions.items[count] = count
                    count += 1
    return count


@inline_kernel
def _score_extension(search: Search, source: Source, chart: _Chart, extension: Record) -> None:
    parent = chart.hypotheses[extension["parent"]]
    start = extension["start"]
    end = extension["end"]
    extension["orientation"] = orientation(parent, start, end)
    score = parent["score"] - search.weights[columns.DISTORTION] * abs(start - parent["end"])
    score += search.weights[columns.LINEAR_ORDERING] * swap_reward(source, parent, start, end)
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
def _priority(search: Search, extension: Record, option: int) -> float:
    options = search.options
    local = options.estimate[option] + options.orientations[option, extension["orientation"]]
    return extension["score"] + extension["future"] + extension["owed"] + local


@inline_kernel
def _choose_options(search: Search, room: _Room, extensions: int) -> int:
    """Keep the best options of all the extensions. None ranks above an earlier one of its span."""
    ranked = room.of_extensions
    kept = keep_best(ranked, extensions, search.pop_limit)
    floor = np.inf if kept == search.pop_limit else -np.inf
    for priority in ranked.priorities[:kept]:
        floor = min(floor, priority)
    starts = search.options.starts
    count = 0
    for number in ranked.items[:kept]:
        extension = room.extensions[number]
        priority = np.inf
        for option in range(starts[extension["phrase"]], starts[extension["phrase"] + 1]):
            priority = min(priority, _priority(search, extension, option))
            if priority < floor:
                break
            room.of_options.priorities[count] = priority
            room.of_options.items[count] = number << 32 | option
            count += 1
    return keep_best(room.of_options, count, search.pop_limit)


@inline_kernel
def _extend(search: Search, chart: _Chart, extension: Record, option: int, new: Record) -> None:
    """Fill a new hypothesis, which still has its parent's states."""
    parent = chart.hypotheses[extension["parent"]]
    options = search.options
    start = extension["start"]
    end = extension["end"]
    gap = parent["gap"]
    window = parent["window"] | ((1 << (end - start)) - 1) << (start - gap)
    while window & 1:
        window = window >> 1
        gap = gap + 1
    local = options.score[option] + options.orientations[option, extension["orientation"]]
    new["score"] = extension["score"] + local
    new["future"] = extension["future"]
    new["owed"] = 0.0 if gap == len(chart.sizes) - 1 else extension["owed"]
    new["window"] = window
    new["gap"] = gap
    new["start"] = start
    new["end"] = end
    new["option"] = option
    new["parent"] = extension["parent"]
    new["rival"] = NO_RIVAL
    new["state"] = parent["state"]
    new["second_state"] = parent["second_state"]
    new["second_score"] = 0
    first = options.words.offsets[option]
    if first < options.words.offsets[option + 1]:
        step = options.fragments[0][first]
        expect(search.model, parent["state"], step["word"])


@inline_kernel
def _fill_stack(
    search: Search, chart: _Chart, room: _Room, covered: int, first: int, count: int
) -> None:
    """Recombine the new hypotheses that have the same state, and stack the best."""
    ranked = room.of_hypotheses
    room.states.slots[:] = -1
    distinct = 0
    for k in range(count):
        new = chart.hypotheses[first + k]
        room.states.keys[k] = state_key(search, new) if covered < len(chart.sizes) - 1 else 0
        earliest = claim(room.states, k)
        if earliest == k:
            room.winners[k] = distinct
            distinct += 1
        place = room.winners[earliest]
        priority = new["score"] + new["future"] + new["owed"]
        if earliest == k or priority > ranked.priorities[place]:
            ranked.priorities[place] = priority
            ranked.items[place] = first + k
    chart.sizes[covered] = keep_best(ranked, distinct, search.stack_size)
    for place in range(chart.sizes[covered]):
        chart.stacks[covered, place] = ranked.items[place]


@kernel
def _chain_rivals(states: Index, new: Array, first: int) -> None:
    """Link each state's hypotheses from the best to the worst, for n-best lists."""
    costs = np.array([-(one["score"] + one["future"] + one["owed"]) for one in new])
    worst = np.full(len(new), NO_RIVAL)
    for k in np.argsort(costs, kind="mergesort"):
        earliest = claim(states, k)
        if worst[earliest] != NO_RIVAL:
            new[worst[earliest]]["rival"] = first + k
        worst[earliest] = k
