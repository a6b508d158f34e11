"""Tune a decoder: translate, pool the n-best lists, optimise on the pool, and repeat.

A pool knows only the hypotheses near earlier weights. Where all of those are too short, the
optimiser can ask for so many more words that the decoder writes nonsense. Such a collapse is never
pooled, since it would mislead every later round: the step is taken again, shorter.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtcore.engine.decoder.decoder import Decoder
from mtcore.engine.engine_protocol import Tuning
from mtcore.errors import log
from mtcore.formats.moses_ini import UNKNOWN_PENALTY
from mtcore.formats.weights import Weights
from mtcore.kernels.arrays import Array, Ragged, offsets_of
from mtcore.kernels.hashing import hash_rows, mix_arrays, number
from mtcore.metrics.bleu import bleu, bleu_statistics
from mtcore.progress import progress
from mtcore.text.tokens import Sentence
from mtcore.tuning.mert import Candidates, mert, normalised
from mtcore.tuning.mira import mira

_CONVERGED = 0.05
"""A gain in BLEU, made on dev or promised by the pool, that is too small to go on for."""
_WARM_UP = 3
"""The first rounds see so few hypotheses that dev may fall before it rises."""
_COLLAPSE = 0.5
"""Translations have collapsed if they keep less than this share of the best BLEU so far."""
_SHORTER, _LONGER, _SHORTEST = 0.3, 2.0, 0.01
"""The share of a step that is taken falls after a collapse, and rises again with each gain."""


def tune(decoder: Decoder, reference: Sequence[Sentence], tuning: Tuning, threads: int) -> Weights:
    """The weights whose translations scored best. The unknown-word penalty stays as it is."""
    random = np.random.default_rng(tuning.seed)
    references = [decoder.vocabulary.encode(reference)]
    origin = goal = best = decoder.vector(decoder.system.weights)
    names = [name for name in decoder.system.weights if name != UNKNOWN_PENALTY]
    free = np.concatenate([np.arange(len(best))[decoder.columns(name)] for name in names])
    pool, best_score, last_gain, share = _Pool(free), -1.0, 0, 1.0
    rounds = range(tuning.iterations + 1)
    for iteration in progress(rounds, "Tuning, if it needs every iteration", len(rounds)):
        is_last = iteration == tuning.iterations
        while True:
            weights = share * goal + (1 - share) * origin
            lists = _Lists.decode(decoder, weights, 1 if is_last else tuning.nbest, references)
            if (score := lists.bleu) >= _COLLAPSE * best_score or share < _SHORTEST:
                break
            log.info("Tuning: dev BLEU fell to %.2f, so trying a shorter step", score)
            share *= _SHORTER
        if score > best_score + _CONVERGED or iteration < _WARM_UP:
            last_gain = iteration
        if score > best_score:
            best, best_score, share = weights, score, min(_LONGER * share, 1.0)
        log.info("Tuning, iteration %d: dev BLEU %.2f, best %.2f", iteration, score, best_score)
        if is_last or 0 < tuning.patience <= iteration - last_gain:
            break
        candidates, origin, goal = pool.add(lists), weights.copy(), weights.copy()
        origin[free] = normalised(weights[free])  # as the optimisers' results are
        if tuning.optimiser == "mira":
            goal[free] = mira(candidates, weights[free], random)
        else:
            first_axis = tuning.seed - 1
            goal[free] = mert(
                candidates, best[free], random, threads=threads, first_axis=first_axis
            )
        if candidates.merit(goal[free]) < best_score + _CONVERGED and iteration >= _WARM_UP:
            break
    return {name: tuple(best[decoder.columns(name)].tolist()) for name in decoder.system.weights}


class _Lists(NamedTuple):
    """The n-best lists of the dev set, with a row for each hypothesis."""

    sentences: Array
    words: Ragged
    values: Array
    statistics: Array

    @classmethod
    def decode(
        cls, decoder: Decoder, weights: Array, size: int, references: Sequence[Ragged]
    ) -> "_Lists":
        lists = list(decoder.decode(weights, size))
        words = Ragged.join(decoded.words for decoded in lists)
        sentences = np.repeat(np.arange(len(lists)), [decoded.words.size for decoded in lists])
        values = np.concatenate([decoded.values for decoded in lists], dtype=np.float32)
        return cls(sentences, words, values, bleu_statistics(words, sentences, references))

    @property
    def bleu(self) -> float:
        """Of the first hypothesis of each list."""
        firsts = np.unique(self.sentences, return_index=True)[1]
        return bleu(self.statistics[firsts].sum(axis=0, dtype=np.float64))


class _Pool:
    """The distinct hypotheses of all iterations."""

    def __init__(self, features: Array) -> None:
        self._features, self._columns = features, list[Array]()

    def add(self, lists: _Lists) -> Candidates:
        sentences, words, values, statistics = lists
        values = values[:, self._features]
        rounded = np.round(values * 1000).astype(np.int32).ravel()
        derivations = hash_rows(Ragged(rounded, values.shape[1] * np.arange(len(values) + 1)))
        keys = mix_arrays(mix_arrays(hash_rows(words), derivations), sentences)
        columns = [keys, sentences, values, statistics]
        if self._columns:
            columns = [np.concatenate(pair) for pair in zip(self._columns, columns)]
        distinct = number(columns[0])[1]
        rows = distinct[np.argsort(columns[1][distinct], kind="stable")]
        self._columns = _, sentences, values, statistics = [column[rows] for column in columns]
        return Candidates(values, statistics, offsets_of(np.bincount(sentences)))
