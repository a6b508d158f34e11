import numpy as np
import pytest

from mtcore.metrics.corpus_scores import TER
from mtcore.tuning.mert import Candidates
from mtcore.tuning.minimum_risk import expected_merit, minimum_risk


@pytest.fixture
def candidates(random):
    """Edits fall with the first feature, and rise with the second. The third is noise."""
    values = random.normal(size=(600, 3))
    edits = (5 - values[:, 0] + values[:, 1]).clip(min=0)
    return Candidates(values, np.column_stack([edits, np.full(600, 10)]), np.arange(0, 601, 6), TER)


def test_the_gradient_is_that_of_the_merit(candidates, random):
    point = random.normal(size=3)
    ends = [
        [expected_merit(candidates, point + way)[0] for way in (step, -step)]
        for step in 1e-4 * np.eye(3)
    ]
    slopes = [(above - below) / 2e-4 for above, below in ends]
    assert expected_merit(candidates, point)[1] == pytest.approx(slopes, rel=1e-3)


def test_it_finds_the_features_that_matter_and_stiffness_holds_it_back(candidates):
    start = np.array([0.0, 0.0, 1.0])
    good, bad, noise = minimum_risk(candidates, start, 0.1)
    assert good > 2 and bad < -2 and abs(noise) < 0.5
    assert minimum_risk(candidates, start, 1000) == pytest.approx(start, abs=0.02)
