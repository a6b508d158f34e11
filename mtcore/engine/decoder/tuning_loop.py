"""Tune a decoder: translate, pool the n-best lists, optimise on the pool, and repeat.

A pool knows only the hypotheses near earlier weights. So MIRA's first step is short, and its steps
grow as the pool does. MERT has no such bound, and can ask for so many more words that the decoder
writes nonsense. Such a collapse is never pooled: the step is taken again, shorter.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtcore.engine.decoder.decoder import Decoder
from mtcore.engine.decoder.tuning_pool import Lists, Objective, Pool
from mtcore.engine.engine_protocol import Tuning
from mtcore.errors import log
from mtcore.formats.moses_ini import UNKNOWN_PENALTY
from mtcore.formats.weights import Weights
from mtcore.kernels.arrays import Array
from mtcore.progress import progress
from mtcore.text.tokens import Sentence
from mtcore.tuning.mert import Candidates, mert, normalised
from mtcore.tuning.mira import mira_step

_CONVERGED = 0.05
"""A gain, made on dev or promised by the pool, that is too small to go on for."""
_WARM_UP = 3
"""The first rounds see so few hypotheses that dev may fall before it rises."""
_COLLAPSE = 0.5
"""Translations have collapsed if they keep less than this share of the best score so far."""
_SHORTER = 0.3
_SHORTEST = 0.01
_FIRST_REACH = 0.1
_GROWTH = 5.0
_LONGEST_REACH = 60.0
_FALL = 0.95
"""After a step that keeps less than this share of the best score, the next is no longer."""
_TRUST = 10.0
_MOST_TRIES = 6


class _Round(NamedTuple):
    weights: Array
    lists: Lists
    score: float


def tune(
    decoder: Decoder, targets: Sequence[Sequence[Sentence]], tuning: Tuning, threads: int
) -> Weights:
    """The weights whose translations scored best. The unknown-word penalty stays as it is."""
    best = _Tuner(decoder, targets, tuning, threads).run()
    return {name: tuple(best[decoder.columns(name)].tolist()) for name in decoder.system.weights}


class _Tuner:
    def __init__(
        self, decoder: Decoder, targets: Sequence[Sequence[Sentence]], tuning: Tuning, threads: int
    ) -> None:
        self._decoder = decoder
        self._tuning = tuning
        self._threads = threads
        self._random = np.random.default_rng(tuning.seed)
        start = decoder.vector(decoder.system.weights)
        names = [name for name in decoder.system.weights if name != UNKNOWN_PENALTY]
        self._free = np.concatenate([np.arange(len(start))[decoder.columns(n)] for n in names])
        lists = Lists.decode(decoder, start, tuning.nbest)
        self._objective = Objective(tuning.metric, decoder.vocabulary, targets)
        self._first = self._best = _Round(start, lists, self._objective.score(lists))

    def run(self) -> Array:
        pool = Pool(self._free, self._objective)
        latest = self._first
        last_gain = 0
        reach = _FIRST_REACH
        self._log(0, latest)
        rounds = range(1, self._tuning.iterations + 1)
        for number in progress(rounds, "Tuning, if it needs every iteration", len(rounds)):
            candidates = pool.add(latest.lists)
            to_beat = self._best.score + _CONVERGED
            goal = self._optimise(candidates, reach)
            may_stop = number > _WARM_UP and not self._is_untuned
            if may_stop and candidates.merit(goal) < to_beat:
                break
            latest = self._step(goal, is_last=number == rounds[-1])
            has_fallen = latest.score < _FALL * self._best.score
            reach = reach if has_fallen else min(reach * _GROWTH, _LONGEST_REACH)
            if latest.score > to_beat or number < _WARM_UP or self._is_untuned:
                last_gain = number
            self._best = max(self._best, latest, key=lambda found: found.score)
            self._log(number, latest)
            if 0 < self._tuning.patience <= number - last_gain:
                break
        return self._best.weights

    @property
    def _is_untuned(self) -> bool:
        return self._best is self._first

    def _optimise(self, pool: Candidates, reach: float) -> Array:
        """The free weights that do best on the pool. An untuned system reaches until it gains."""
        weights = self._best.weights[self._free]
        if self._tuning.optimiser == "mert":
            axis = self._tuning.seed - 1
            return mert(pool, weights, self._random, threads=self._threads, first_axis=axis)
        for attempt in range(_MOST_TRIES if self._is_untuned else 1):
            goal = mira_step(pool, weights, self._random, reach, _TRUST / 2**attempt)
            if pool.merit(goal) > pool.merit(weights):
                break
            reach *= _GROWTH
        return goal

    def _step(self, goal: Array, is_last: bool) -> _Round:
        """Decode with the goal's weights or, if they collapse, with some on the way there.

        So does a last step that would leave the system untuned.
        """
        old = self._best.weights
        share = 1.0
        least = self._best.score * (1 if is_last and self._is_untuned else _COLLAPSE)
        while True:
            weights = old.copy()
            weights[self._free] = share * goal + (1 - share) * normalised(old[self._free])
            lists = Lists.decode(self._decoder, weights, 1 if is_last else self._tuning.nbest)
            score = self._objective.score(lists)
            if score >= least or share < _SHORTEST:
                return _Round(weights, lists, score)
            log.info("Tuning: the dev score fell to %.2f, so trying a shorter step", score)
            share *= _SHORTER

    def _log(self, number: int, latest: _Round) -> None:
        message = "Tuning, iteration %d: dev %s %.2f, best %.2f"
        log.info(message, number, self._tuning.metric, latest.score, self._best.score)
