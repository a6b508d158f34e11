import numpy as np
import pytest

from mtcore.kernels.selection import Ranking, keep_best


@pytest.mark.parametrize("levels", [1, 3, 10**9])
def test_the_best_are_those_of_a_stable_sort(random, levels):
    for size, count in random.integers(1, 60, (200, 2)).tolist():
        priorities = random.integers(levels, size=size) / 7 - 3
        expected = np.sort(np.argsort(-priorities, kind="stable")[:count])
        ranking = Ranking(priorities.copy(), np.arange(size))
        kept = keep_best(ranking, size, count)
        assert ranking.items[:kept].tolist() == expected.tolist()
        assert ranking.priorities[:kept].tolist() == priorities[expected].tolist()
