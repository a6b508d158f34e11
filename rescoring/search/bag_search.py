"""Put bags of words in order under a mix of models, many bags at once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mtcore.errors import LopsideError, log
from mtcore.kernels.arrays import Array, Ragged
from mtcore.kernels.threads import slices, thread_map
from mtcore.progress import progress
from mtcore.settings import Settings, setting
from mtcore.text.tokens import MAX_TOKENS, Sentence, normal_form
from rescoring.search import MAX_BEAM
from rescoring.search.batched_search import search_batch
from rescoring.search.beam_step import Bag, Beam, Rules
from rescoring.wordmodel import Mix, Sources, WordModel

SEARCH_HEURISTICS = ("none", "unigram", "upper-bound")
_HEURISTIC_HELP = "by default, unigram for models that read neither bag nor source"
_MOST_BAGS = 512


class SearchSettings(Settings):
    beam: int = setting(64, "beam size", low=1, high=MAX_BEAM)
    heuristic: str | None = setting(None, _HEURISTIC_HELP, choices=SEARCH_HEURISTICS)
    heuristic_weight: float | None = setting(None, "by default the tuned one, or 1", low=0)
    recombine: bool = setting(True, "merge hypotheses with the same bag and last words")
    max_shift: int | None = setting(None, "furthest move of a word from its input place", low=1)


class Ordering(NamedTuple):
    score: float
    slots: list[int]
    """Item k is the index in the bag of the unit at position k."""


def evenly(models: Sequence[WordModel]) -> Mix:
    """An ensemble: the mix in which all models weigh the same."""
    return [(model, 1 / len(models)) for model in models]


def context_free_share(mix: Mix) -> float:
    """The share of the models that see only the words so far, and so need a heuristic."""
    share = sum(abs(weight) for model, weight in mix if model.traits.reads == "nothing")
    return share / (sum(abs(weight) for _, weight in mix) or 1)


def require_sources(models: Sequence[WordModel], has_sources: bool) -> None:
    if not has_sources and any(model.traits.reads == "source" for model in models):
        raise LopsideError("A model reads the source sentences. Give them with --source.")


def order_bags(
    bags: Sequence[Sentence],
    mix: Mix,
    search: SearchSettings | None = None,
    sources: Sources = None,
    threads: int = 1,
    count: int = 1,
) -> list[list[Ordering]]:
    """Up to `count` distinct orders of each bag, best first. An over-long bag stays as it is."""
    require_sources([model for model, _ in mix], sources is not None)
    if misfits := [model.traits.kind for model, _ in mix if not model.traits.goes_left_to_right]:
        problem = f"A {misfits[0]} model scores only whole sentences, so it cannot guide a search"
        raise LopsideError(f"{problem}. Use it in `lopside nbest score`.")
    search = search or SearchSettings()
    if search.heuristic_weight is None:
        search = replace(search, heuristic_weight=1.0)
    if search.heuristic is None:
        weight = (search.heuristic_weight or 0) * context_free_share(mix)
        search = replace(search, heuristic="unigram", heuristic_weight=weight)
    if count > 1:  # recombination would lose the runners-up
        search = replace(search, beam=max(search.beam, count), recombine=False)
    mix = [(model, weight) for model, weight in mix if weight] or mix

    def order_batch(rows: Array) -> list[list[Ordering]]:
        starts = [_start_order(bags[row], search) for row in rows]
        batch = [[bags[row][k] for k in start] for row, start in zip(rows, starts, strict=True)]
        beams = _search(batch, sources and [sources[row] for row in rows], mix, search)
        return [_best(beam, start, count) for beam, start in zip(beams, starts, strict=True)]

    results = [[Ordering(0.0, list(range(len(bag))))] for bag in bags]
    capacity = min(model.traits.capacity for model, _ in mix)
    batches = _batches(bags, max(1, min(capacity // search.beam, _MOST_BAGS)))
    found = thread_map(order_batch, progress(batches, "Ordering", len(batches)), threads)
    for rows, orderings in zip(batches, found, strict=True):
        for row, ordering in zip(rows, orderings, strict=True):
            results[row] = ordering
    return results


def order_words(
    bags: Sequence[Sentence],
    mix: Mix,
    search: SearchSettings | None = None,
    sources: Sources = None,
    threads: int = 1,
) -> list[Sentence]:
    """The best order of each bag."""
    found = order_bags(bags, mix, search, sources, threads)
    return [[bag[slot] for slot in best.slots] for bag, (best,) in zip(bags, found, strict=True)]


def _batches(bags: Sequence[Sentence], most: int) -> list[Array]:
    """The numbers of bags of like sizes, largest first."""
    sizes = np.array([len(bag) for bag in bags], int)
    words = np.array([sum(unit.count(" ") + 1 for unit in bag) for bag in bags], int)
    if (words > MAX_TOKENS).any():
        log.warning("A bag has over %d words: leaving it as it is", MAX_TOKENS)
        sizes[words > MAX_TOKENS] = 0
    rows = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    return [rows[part] for part in slices(len(rows), most)]


def _start_order(bag: Sentence, search: SearchSettings) -> Array:
    """The order in which a bag enters the search.

    Sorted, so that not even a tie between unknown words can give the input's order away.
    """
    if search.max_shift is not None:
        return np.arange(len(bag))
    return np.array(sorted(range(len(bag)), key=lambda slot: (normal_form(bag[slot]), bag[slot])))


def _best(beam: Beam, start: Array, count: int) -> list[Ordering]:
    ranks = np.argsort(-beam.scores, kind="stable")[:count]
    ranks = ranks[beam.scores[ranks] > -np.inf]
    return list(map(Ordering, beam.scores[ranks].tolist(), start[beam.paths[ranks]].tolist()))


def _search(
    batch: Sequence[Sentence], sources: Sources, mix: Mix, search: SearchSettings
) -> list[Beam]:
    firsts = Ragged.from_rows([[bag.index(unit) for unit in bag] for bag in batch]).grid(-1)
    weight = 0.0 if search.heuristic == "none" else float(search.heuristic_weight or 0)
    learns = weight != 0 and search.heuristic == "upper-bound"
    estimates = np.full(firsts.shape, -np.inf if learns else 0.0)
    if weight and not learns:
        units = [unit for bag in batch for unit in bag]
        estimates[firsts >= 0] = sum(share * model.unigrams(units) for model, share in mix)
    max_shift = firsts.shape[1] if search.max_shift is None else search.max_shift
    rules = Rules(search.beam, max_shift, search.recombine, weight, learns)
    (model, scale), *others = mix
    if hasattr(model, "search_alone") and not others:  # a faster search of its own
        bags = (Bag(firsts[k, : len(u)], estimates[k, : len(u)]) for k, u in enumerate(batch))
        return [model.search_alone(*pair, scale, rules) for pair in zip(batch, bags, strict=True)]
    scorers = [(model.begin(batch, sources), weight) for model, weight in mix]
    whole = [range(len(bag), len(bag) + 1) for bag in batch]
    history = max(model.traits.history for model, _ in mix)
    return [
        beam for (beam,) in search_batch(scorers, Bag(firsts, estimates), whole, history, rules)
    ]
