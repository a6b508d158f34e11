"""Tune a decoder: translate, pool the n-best lists, optimise on the pool, and repeat."""

from collections.abc import Sequence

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
from mtcore.tuning.mert import Candidates, mert
from mtcore.tuning.mira import mira

_CONVERGED = 0.05
"""A gain in BLEU, made on dev or promised by the pool, that is too small to go on for."""
_WARM_UP = 3
"""The first rounds see so few hypotheses that dev may fall before it rises."""


def tune(decoder: Decoder, reference: Sequence[Sentence], tuning: Tuning, threads: int) -> Weights:
    """The weights whose translations scored best. The unknown-word penalty stays as it is."""
    random = np.random.default_rng(tuning.seed)
    references = [decoder.vocabulary.encode(reference)]
    weights = decoder.vector(decoder.system.weights)
    names = [name for name in decoder.system.weights if name != UNKNOWN_PENALTY]
    free = np.concatenate([np.arange(len(weights))[decoder.columns(name)] for name in names])
    pool, best, best_score, last_gain = _Pool(), weights, -1.0, 0
    rounds = range(tuning.iterations + 1)
    for iteration in progress(rounds, "Tuning, if it needs every iteration", len(rounds)):
        is_last = iteration == tuning.iterations
        lists = list(decoder.decode(weights, 1 if is_last else tuning.nbest))
        words = Ragged.join(decoded.words for decoded in lists)
        sizes = [decoded.words.size for decoded in lists]
        sentences = np.repeat(np.arange(len(lists)), sizes)
        statistics = bleu_statistics(words, sentences, references)
        score = bleu(statistics[offsets_of(sizes)[:-1]].sum(axis=0, dtype=np.float64))
        if score > best_score + _CONVERGED or iteration < _WARM_UP:
            last_gain = iteration
        if score > best_score:
            best, best_score = weights, score
        log.info("Tuning, iteration %d: dev BLEU %.2f, best %.2f", iteration, score, best_score)
        if is_last or 0 < tuning.patience <= iteration - last_gain:
            break
        values = np.concatenate([decoded.values[:, free] for decoded in lists], dtype=np.float32)
        candidates = pool.add(sentences, words, values, statistics)
        weights = weights.copy()
        if tuning.optimiser == "mira":
            weights[free] = mira(candidates, weights[free], random)
        else:
            weights[free] = mert(
                candidates, best[free], random, threads=threads, first_axis=tuning.seed - 1
            )
        if candidates.merit(weights[free]) < best_score + _CONVERGED and iteration >= _WARM_UP:
            break
    return {name: tuple(best[decoder.columns(name)].tolist()) for name in decoder.system.weights}


class _Pool:
    """The distinct hypotheses of all iterations."""

    def __init__(self) -> None:
        self._columns: list[Array] = []

    def add(self, sentences: Array, words: Ragged, values: Array, statistics: Array) -> Candidates:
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
