from itertools import combinations, permutations

import numpy as np
import pytest

from reorder.examples import Text
from rescoring.expansion.order_agreement import agreement, agreement_features
from rescoring.lists.added_features import AGREEMENT


def test_hard_links_give_the_score_of_their_order(random):
    matrix = np.triu(random.normal(size=(4, 4)), 1)
    orders = list(permutations(range(4), 3))  # a source word that is left out counts for nothing
    for order, found in zip(orders, agreement(np.eye(4)[orders], matrix), strict=True):
        votes = np.array([matrix[a, b] - matrix[b, a] for a, b in combinations(order, 2)])
        assert found == pytest.approx([votes[votes > 0].sum(), votes[votes < 0].sum()])


def test_a_source_word_that_is_translated_twice_counts_once():
    matrix = np.array([[0.0, 1.0], [0.0, 0.0]])
    assert agreement(np.eye(2)[[[0, 1, 1], [1, 0, 1]]], matrix).tolist() == [[1, 0], [0.5, -0.5]]


@pytest.mark.slow
def test_a_reference_agrees_more_than_its_words_backwards(word_models, model, corpus):
    sources = [*corpus[0][1500:], [], ["der"]]
    lists = [*([words, words[::-1]] for words in corpus[1][1500:]), [[], ["the"]], []]
    matrices = [pieces[0] for pieces in model.matrices(Text(sources))]
    *found, unsourced, empty = agreement_features(
        lists, sources, matrices, [word_models("seq2seq")]
    )
    assert np.mean([sum(right[AGREEMENT]) > sum(wrong[AGREEMENT]) for right, wrong in found]) > 0.9
    assert (unsourced, empty) == ([{AGREEMENT: [0, 0]}] * 2, [])
