"""Tune the weights of n-best features, starting from the decoder's own total.

One run overfits a small dev set. So the optimiser runs on many bootstrap samples, and their weights
are averaged. The sentences that a sample leaves out cross-validate it, and decide between tuning
every feature, only those that Lopside added, or none.
"""

import numpy as np

from mtcore.errors import LopsideError, log
from mtcore.formats.weights import Weights
from mtcore.kernels.arrays import Array
from mtcore.kernels.threads import thread_map
from mtcore.metrics.corpus_scores import METRICS
from mtcore.tuning.mert import Candidates, best_in_groups, mert
from mtcore.tuning.mira import mira
from rescoring.lists.added_features import BUILT, MBR, MOVED, TOTAL, is_added
from rescoring.lists.feature_matrix import Table
from rescoring.selection.settings import Reranking

_OTHER_STARTS: dict[str, Weights] = {
    "the search's choice": {BUILT: (0.0, 1.0)},
    **{f"the most expected {metric}": {name: (1.0, 0.0)} for metric, name in MBR.items()},
}
"""Good choices that are too far from the decoder's for an optimiser to reach."""


def decoder_weights(table: Table) -> Weights:
    """The weights that make the decoder's own choice.

    With no penalty a re-permutation would tie with its parent, any weight on a model would break
    all those ties at once, and tuning could not leave zero.
    """
    weights: Weights = {TOTAL: (1.0,), MOVED: (-1.0, 0.0, 0.0), BUILT: (-1.0, 0.0)}
    return {name: values for name, values in weights.items() if name in table.columns}


def tune_with_merit(
    table: Table, candidates: Candidates, settings: Reranking, start: Weights, threads: int
) -> tuple[float, Weights]:
    """The weights and their merit, which is cross-validated if there are samples."""
    if absent := [name for name in settings.feature if name not in table.columns]:
        present = ", ".join(table.columns)
        raise LopsideError(f"The lists have no {absent[0]}. Choose from {present}.")
    names = list(settings.feature or table.columns)
    others = {label: point for label, point in _OTHER_STARTS.items() if set(point) <= set(names)}
    if not settings.samples:
        starts = [start, *others.values()]
        runs = (_Problem(table, candidates, s, names, settings).once(threads) for s in starts)
        return max(runs, key=lambda run: run[0])
    plans = {"all": (start, names), "the added features": (start, list(filter(is_added, names)))}
    plans |= {f"from {label}": (point, names) for label, point in others.items()}
    trials = {"untuned": (candidates.merit_of(table.choose(start)), start)}
    for label, plan in plans.items():
        trials[f"tuning {label}"] = _Problem(table, candidates, *plan, settings).bagged(threads)
    figures = ", ".join(f"{abs(merit):.2f} {label}" for label, (merit, _) in trials.items())
    log.info("Cross-validated %s: %s", METRICS[candidates.metric], figures)
    return max(trials.values(), key=lambda trial: trial[0])


class _Problem:
    """The columns to tune, scaled to a spread of 1 in a list. The first is the start's score."""

    def __init__(
        self, table: Table, pool: Candidates, start: Weights, names: list[str], settings: Reranking
    ) -> None:
        self._table = table
        self._start = start
        self._settings = settings
        self._names = [name for name in names if name not in start or name != TOTAL]
        values = np.column_stack([table.scores(start), *(table.columns[n] for n in self._names)])
        values -= values[table.offsets[:-1]][table.sentences]
        self._scales = np.array([_typical(column) for column in values.T])
        self.candidates = pool._replace(values=(values / self._scales).astype(np.float32))

    def optimise(self, sample: Candidates, run: int, restarts: int = 0, threads: int = 1) -> Array:
        random = np.random.default_rng([self._settings.seed, run])
        point = np.eye(len(self._scales))[0]
        if self._settings.optimiser == "mira":
            point = mira(sample, point, random)
        else:
            first_axis = int(random.integers(len(point))) if run else 0
            point = mert(sample, point, random, restarts, threads, first_axis)
        return point / _typical(np.einsum("hf,f->h", self.candidates.values, point))

    def once(self, threads: int) -> tuple[float, Weights]:
        point = self.optimise(self.candidates, 0, self._settings.restarts, threads)
        return self.candidates.merit(point), self.weights(point)

    def bagged(self, threads: int) -> tuple[float, Weights]:
        """The merit on sentences that were left out, and the mean weights."""
        size = self._table.size
        runs = self._settings.samples
        samples = np.random.default_rng(self._settings.seed).integers(size, size=(runs, size))

        def run(number: int) -> Array:
            return self.optimise(self.candidates.take(samples[number]), number + 1)

        points = np.array(list(thread_map(run, range(runs), threads)))
        unseen = np.array([np.bincount(sample, minlength=size) == 0 for sample in samples])
        held_out = unseen.T @ points + 1e-6 * np.eye(points.shape[1])[0]
        scores = (self.candidates.values * held_out[self._table.sentences]).sum(axis=1)
        merit = self.candidates.merit_of(best_in_groups(scores, self._table.offsets))
        return merit, self.weights(points.mean(axis=0))

    def weights(self, point: Array) -> Weights:
        """A point as weights in the features' own units, spread as widely as the totals."""
        share, *rest = point / self._scales * self._scales[0]
        weights = {name: share * np.array(values) for name, values in self._start.items()}
        for name in self._names:
            width = self._table.columns[name].shape[1]
            weights[name] = weights.get(name, 0) + np.array(rest[:width])
            rest = rest[width:]
        return {name: tuple(values.tolist()) for name, values in weights.items()}


def _typical(differences: Array) -> float:
    sizes = np.abs(differences[differences != 0])
    return float(np.median(sizes)) if len(sizes) else 1.0
