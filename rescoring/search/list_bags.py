"""The bag of a whole n-best list, and the list's n-gram posteriors (Tromble et al. 2008).

The bag holds each unit as often as the hypothesis that has it most. An n-gram's posterior is the
share of the list's probability in the hypotheses that contain it. Each copy of an n-gram counts as
one of its own, so a second "of the" is worth only as much as the hypotheses that have two. Else a
sentence would gain by saying its surest phrase again and again.
In a pool of several decoders' lists, an n-gram has a posterior by each of them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import NamedTuple

import numpy as np

from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.hashing import SEED, Index, build_index, find, mix, number
from mtcore.kernels.jit import inline_kernel, kernel
from mtcore.text.tokens import Sentence

ORDER = 4
LONGER = ORDER - 1
"""A step's values are each decoder's posterior of each order, then whether it repeats a 3-gram more
than the list does, and then whether the list lacks each of the `LONGER` n-grams, from order 2.
Those are thus found from the end, at `n - ORDER`."""
_REPEAT = -ORDER
_TRIGRAM = 2  # the place of its key

_ABSENT = -1  # the slot of a unit, or of one more copy, that the bag lacks
_EDGE = -2  # stands for the units before a sentence, and for its end


class Posteriors(NamedTuple):
    firsts: Array  # [bag, slot]: the first slot that has the same unit; -1 for padding
    ngrams: Index  # those of all the lists
    values: Array  # [n-gram, decoder]

    def totals(self, bag: int, paths: Ragged) -> Array:
        """[path, value]: summed over the steps."""
        return _totals(self, bag, paths)

    def of_slots(self) -> Array:
        """[bag, slot]: the posterior of each copy of a unit, as the mean over the decoders."""
        return _of_slots(self)

    def begin(self, weights: Array) -> "_Prefixes":
        """The search's `Prefixes`, with a weight for each of the values."""
        return _Prefixes(self, weights, np.zeros((len(self.firsts), 1, 0), np.int64))


def bag_of(sentences: Sequence[Sentence]) -> Sentence:
    """The sorted bag of some sentences, with each unit as often as the one that has it most."""
    copies = {copy for sentence in sentences for copy in _numbered(sentence)}
    return sorted(unit for unit, _ in copies)


def _numbered(sentence: Sentence) -> Iterator[tuple[str, int]]:
    """Each unit, and how often it has come so far."""
    seen: dict[str, int] = {}
    for unit in sentence:
        seen[unit] = seen.get(unit, 0) + 1
        yield unit, seen[unit]


def shares_of(scores: Array, owners: Array, decoders: int) -> Array:
    """[hypothesis, decoder]: a softmax of the scores among each decoder's own hypotheses."""
    shares = np.zeros((len(scores), decoders))
    for decoder in np.unique(owners):
        own = scores[owners == decoder]
        shares[owners == decoder, decoder] = np.exp(own - np.logaddexp.reduce(own))
    return shares


class ListBags:
    """The bags of some lists. A path is the slots of a sentence's units, copies taken in turn."""

    def __init__(self, lists: Sequence[Sequence[Sentence]]) -> None:
        """Make the bag of each list. None may be empty."""
        self.units = list(map(bag_of, lists))
        self._first_slots = [{u: k for k, u in reversed([*enumerate(bag)])} for bag in self.units]
        rows = zip(self.units, self._first_slots, strict=True)
        self.firsts = Ragged.from_rows([[first[u] for u in bag] for bag, first in rows]).grid(-1)

    def posteriors(
        self, lists: Sequence[Sequence[Sentence]], shares: Sequence[Array]
    ) -> Posteriors:
        """The n-gram posteriors among some hypotheses of each bag, from `shares_of` each list."""
        owners = np.repeat(np.arange(len(lists)), list(map(len, lists)))
        paths = Ragged.join(starmap(self.paths, enumerate(lists)))
        return _count(self.firsts, owners, paths, np.concatenate(shares))

    def paths(self, bag: int, sentences: Sequence[Sentence]) -> Ragged:
        slot_of = self._first_slots[bag].get
        rows = Ragged.from_rows([[slot_of(unit, _ABSENT) for unit in units] for units in sentences])
        return _take_copies_in_turn(rows, self.firsts[bag])


@dataclass(frozen=True)
class _Prefixes:
    posteriors: Posteriors
    weights: Array
    paths: Array  # [bag, prefix, position]

    def next_scores(self) -> Array:
        slots = np.arange(self.posteriors.firsts.shape[1])
        return _step_scores(self.posteriors, self.weights, self.paths, slots)

    def extend(self, parents: Array, slots: Array) -> tuple["_Prefixes", float]:
        paths = np.dstack([self.paths[np.arange(len(parents))[:, None], parents], slots])
        return _Prefixes(self.posteriors, self.weights, np.ascontiguousarray(paths)), 0.0

    def end_scores(self) -> Array:
        return _step_scores(self.posteriors, self.weights, self.paths, np.array([_EDGE]))[..., 0]


@kernel
def _take_copies_in_turn(rows: Ragged, firsts: Array) -> Ragged:
    """Change the first slots of the rows' units to their own slots."""
    slots = np.full(len(rows.values), _ABSENT)
    used = np.zeros(len(firsts), np.int64)
    for row in range(len(rows.offsets) - 1):
        used[:] = 0
        for k in range(rows.offsets[row], rows.offsets[row + 1]):
            first = rows.values[k]
            slot = first + used[first] if first >= 0 else len(firsts)
            if slot < len(firsts) and firsts[slot] == first:
                slots[k] = slot
                used[first] = used[first] + 1
    return Ragged(slots, rows.offsets)


@inline_kernel
def _unit(firsts: Array, bag: int, slot: int) -> int:
    return firsts[bag, slot] if slot >= 0 else slot


@inline_kernel
def _slot_key(bag: int, slot: int) -> int:
    return mix(mix(SEED, -1 - bag), slot)


@inline_kernel
def _unit_key(firsts: Array, bag: int, slot: int) -> int:
    """The hash that the units before this one extend, nearest first."""
    return mix(mix(SEED, bag), _unit(firsts, bag, slot))


@inline_kernel
def _shared_context(firsts: Array, bag: int, path: Array, place: int) -> int:
    """How many of the units before a place are also the path's last ones, up to `LONGER`."""
    n = 0
    while n < min(place, LONGER):
        if _unit(firsts, bag, path[place - 1 - n]) != _unit(firsts, bag, path[-1 - n]):
            break
        n = n + 1
    return n


@inline_kernel
def _copy_key(key: int, earlier: int) -> int:
    """The hash of an n-gram that has come so many times before."""
    return mix(key, _EDGE - earlier) if earlier else key


@inline_kernel
def _fill_keys(
    firsts: Array, bag: int, before: Array, slot: int, keys: Array, earlier: Array
) -> None:
    """The hashes of the 1-gram to the 4-gram that end when a slot follows the path `before`.

    Also fills in `earlier`: how often the path has each of the longer ones already.
    """
    earlier[:] = 0
    for place in range(len(before)):
        if _unit(firsts, bag, before[place]) == _unit(firsts, bag, slot):
            for n in range(_shared_context(firsts, bag, before, place)):
                earlier[n + 1] += 1
    keys[0] = _slot_key(bag, slot)
    key = _unit_key(firsts, bag, slot)
    for n in range(1, ORDER):
        key = mix(key, _unit(firsts, bag, before[-n]) if n <= len(before) else _EDGE)
        keys[n] = _copy_key(key, earlier[n])


@kernel
def _count(firsts: Array, owners: Array, paths: Ragged, shares: Array) -> Posteriors:
    steps = len(paths.values) + len(owners)
    keys = np.empty((steps, ORDER), np.int64)
    rows = np.empty(steps, np.int64)
    earlier = np.empty(ORDER, np.int64)
    step = 0
    for row, bag in enumerate(owners):
        path = paths.values[paths.offsets[row] : paths.offsets[row + 1]]
        for place in range(len(path) + 1):
            slot = path[place] if place < len(path) else _EDGE
            _fill_keys(firsts, bag, path[:place], slot, keys[step], earlier)
            rows[step] = row
            step = step + 1
    ngrams, places = number(keys.ravel())
    values = np.zeros((len(places), shares.shape[1]))
    last_row = np.full(len(places), -1)
    for k, ngram in enumerate(ngrams):
        if last_row[ngram] != rows[k // ORDER]:
            last_row[ngram] = rows[k // ORDER]
            for decoder in range(shares.shape[1]):
                values[ngram, decoder] += shares[last_row[ngram], decoder]
    return Posteriors(firsts, build_index(keys.ravel()[places]), values)


@kernel
def _of_slots(posteriors: Posteriors) -> Array:
    values = np.zeros(posteriors.firsts.shape)
    for bag, slot in np.ndindex(values.shape):
        found = find(posteriors.ngrams, _slot_key(bag, slot))
        if found >= 0:
            values[bag, slot] = posteriors.values[found].mean()
    return values


@kernel
def _totals(posteriors: Posteriors, bag: int, paths: Ragged) -> Array:
    decoders = posteriors.values.shape[1]
    totals = np.zeros((len(paths.offsets) - 1, decoders * ORDER + 1 + LONGER))
    keys = np.empty(ORDER, np.int64)
    earlier = np.empty(ORDER, np.int64)
    for row in range(len(totals)):
        path = paths.values[paths.offsets[row] : paths.offsets[row + 1]]
        for place in range(len(path) + 1):
            slot = path[place] if place < len(path) else _EDGE
            _fill_keys(posteriors.firsts, bag, path[:place], slot, keys, earlier)
            found = 0
            for n in range(ORDER):
                if found >= 0:  # a list that lacks an n-gram lacks the longer ones too
                    found = find(posteriors.ngrams, keys[n])
                if found >= 0:
                    for decoder in range(decoders):
                        totals[row, decoder * ORDER + n] += posteriors.values[found, decoder]
                elif n:
                    totals[row, n - ORDER] += 1
                    totals[row, _REPEAT] += n == _TRIGRAM and earlier[n] > 0
    return totals


@inline_kernel
def _weighted(posteriors: Posteriors, weights: Array, ngram: int, n: int) -> float:
    score = 0.0
    for decoder in range(posteriors.values.shape[1]):
        score += weights[decoder * ORDER + n] * posteriors.values[ngram, decoder]
    return score


@kernel
def _earlier_copies(firsts: Array, bag: int, paths: Array) -> Array:
    """[prefix, unit, n]: how often a prefix has the n + 1-gram that the unit would end."""
    earlier = np.zeros((len(paths), firsts.shape[1], ORDER), np.int16)
    for prefix in range(len(paths)):
        for place in range(paths.shape[1]):
            for n in range(_shared_context(firsts, bag, paths[prefix], place)):
                earlier[prefix, firsts[bag, paths[prefix, place]], n + 1] += 1
    return earlier


@kernel
def _step_scores(posteriors: Posteriors, weights: Array, paths: Array, slots: Array) -> Array:
    """[bag, prefix, slot]: the weighted sum of a step's values. Most n-grams need no lookup."""
    firsts = posteriors.firsts
    scores = np.zeros((paths.shape[0], paths.shape[1], len(slots)))
    for bag in range(len(paths)):
        earlier = _earlier_copies(firsts, bag, paths[bag])
        for k, slot in enumerate(slots):
            unit = _unit(firsts, bag, slot)
            word = find(posteriors.ngrams, _slot_key(bag, slot))
            alone = _weighted(posteriors, weights, word, 0) if word >= 0 else 0.0
            for prefix in range(paths.shape[1]):
                found = word
                score = alone
                key = _unit_key(firsts, bag, slot)
                for n in range(1, ORDER):
                    times = earlier[prefix, unit, n] if unit >= 0 else 0
                    if found >= 0:
                        is_inside = n <= paths.shape[2]
                        before = firsts[bag, paths[bag, prefix, -n]] if is_inside else _EDGE
                        key = mix(key, before)
                        found = find(posteriors.ngrams, _copy_key(key, times))
                    if found >= 0:
                        score += _weighted(posteriors, weights, found, n)
                    else:
                        score += weights[n - ORDER]
                        score += weights[_REPEAT] * (n == _TRIGRAM and times > 0)
                scores[bag, prefix, k] = score
    return scores
