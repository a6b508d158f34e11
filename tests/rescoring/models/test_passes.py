import numpy as np
import pytest

from rescoring.models.neural import passes
from rescoring.models.trainer_protocol import TrainingText
from tests.helpers import word_trainer

LENGTHS = np.full(1000, 10)


def rows_of_passes(weights):
    planned = passes.plan_passes(LENGTHS, LENGTHS, word_trainer(kind="rnnlm", passes=4), weights)
    return list(map(np.concatenate, planned))


def test_with_no_weights_each_pass_has_each_row_once():
    assert all(sorted(rows) == list(range(1000)) for rows in rows_of_passes(None))


def test_the_later_passes_lean_ever_more_at_no_cost_in_time():
    found = rows_of_passes(np.repeat([1.5, 0.5], 500))
    assert [len(rows) for rows in found] == [1000] * 4
    assert [(rows < 500).mean() for rows in found] == pytest.approx([0.5, 0.5, 0.75, 0.9], abs=0.01)


def test_only_a_large_and_mixed_text_gets_weights(corpus, monkeypatch):
    german, english = corpus[0][:1200], corpus[1][:1200]
    dev = TrainingText(corpus[1][1200:])
    assert passes.weights_toward(dev, TrainingText(german + english)) is None
    monkeypatch.setattr(passes, "_SMALL_TEXT", 100)
    assert passes.weights_toward(dev, TrainingText(english)) is None
    weights = passes.weights_toward(dev, TrainingText(german + english))
    assert weights[:1200].max() < weights[1200:].min()
