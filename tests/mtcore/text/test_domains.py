import numpy as np
import pytest

from mtcore.text.domains import relevance, resampled


def text(random, topic, size):
    words = [*(f"{topic}{k}" for k in range(60)), *(f"common{k}" for k in range(60))]
    return [list(random.choice(words, 12)) for _ in range(size)]


def test_a_kind_weighs_its_share_of_dev_over_its_share_of_the_corpus(random):
    corpus = text(random, "law", 1000) + text(random, "talk", 3000)
    weights = relevance(corpus, text(random, "law", 2000))
    assert weights[:1000].mean() == pytest.approx(4, abs=0.2)
    assert weights[1000:].mean() < 0.1


def test_a_corpus_of_devs_own_kind_weighs_evenly(random):
    corpus, dev = (text(random, "law", size) + text(random, "talk", size) for size in (3000, 500))
    assert np.abs(relevance(corpus, dev) - 1).mean() < 0.15


def test_rows_are_drawn_as_their_weights_ask(random):
    weights, lengths = random.random(2000) ** 2, random.integers(1, 30, 2000)
    rows = resampled(weights, lengths, random)
    expected = weights * lengths.sum() / (weights @ lengths)
    assert np.abs(np.bincount(rows, minlength=2000) - expected).max() < 1
    assert lengths[rows].sum() == pytest.approx(lengths.sum(), rel=0.02)
