from itertools import permutations

import numpy as np
import pytest

from mtcore.nbest import Hypothesis
from mtcore.ngram.estimate import estimate
from mtcore.ngram.model import NgramModel
from rescoring.bag2seq import Bag2seq
from rescoring.beam import order_bags
from rescoring.features import MOVED, MOVED_START, add_score, expand
from rescoring.ngram import NgramWordModel
from rescoring.rerank import TOTAL, rerank, tune_weights
from rescoring.settings import Bag2seqTraining, Expansion

BAG = ["the", "book", "the", "unseen", "novel"]


@pytest.fixture(scope="module")
def bag2seq(corpus, tmp_path_factory):
    path = tmp_path_factory.mktemp("bag2seq") / "model"
    Bag2seq.train(corpus[1][:1500], Bag2seqTraining(width=32, passes=8)).save(path)
    return Bag2seq.load(path)


@pytest.fixture(scope="module")
def ngram(corpus):
    return NgramWordModel(NgramModel.build(*estimate(corpus[1][:1500], 3)))


def test_bag2seq_ignores_the_order_of_its_input(bag2seq, corpus, random):
    sentence, results = corpus[1][1500], []
    for _ in range(4):
        bag = random.permutation(sentence).tolist()
        (found,) = order_bags([bag], [(bag2seq, 1)], beam=3)
        results.append([([bag[slot] for slot in slots], score) for score, slots in found])
    assert all(
        other == [(text, pytest.approx(s, abs=1e-4)) for text, s in results[0]] for other in results
    )


def test_bag2seq_is_a_distribution_over_the_orders_of_a_bag(bag2seq):
    orders = [list(order) for order in set(permutations(BAG))]
    assert np.exp(bag2seq.score(orders)).sum() == pytest.approx(1, abs=1e-4)


def test_bag2seq_learns_the_grammar(bag2seq, corpus, random):
    sentences = corpus[1][1500:]
    shuffled = [random.permutation(sentence).tolist() for sentence in sentences]
    assert np.mean(bag2seq.score(sentences) > bag2seq.score(shuffled) + 3) > 0.95


def test_a_score_does_not_depend_on_its_batch(bag2seq, corpus):
    sentences = [*corpus[1][:5], [], ["the"], ["the", "old"] * 200]
    alone = [bag2seq.score([sentence])[0] for sentence in sentences]
    assert bag2seq.score(sentences) == pytest.approx(alone, abs=1e-3)


@pytest.mark.parametrize("max_shift", [None, 1, 2])
def test_an_unbounded_beam_equals_brute_force(bag2seq, ngram, max_shift):
    bags = [BAG, [], BAG[::-1], ["the"]]
    results = order_bags(bags, [(bag2seq, 0.7), (ngram, 0.4)], 120, max_shift)
    assert results[1] == []
    for bag, found in zip(bags[::2] + bags[3:], results[::2] + results[3:], strict=True):
        allowed = {
            tuple(bag[slot] for slot in order)
            for order in permutations(range(len(bag)))
            if all(abs(slot - place) <= (max_shift or 9) for place, slot in enumerate(order))
        }
        texts = [[bag[slot] for slot in slots] for _, slots in found]
        assert sorted(map(tuple, texts)) == sorted(allowed)
        expected = 0.7 * bag2seq.score(texts) + 0.4 * ngram.score(texts)
        assert [score for score, _ in found] == pytest.approx(
            sorted(expected, reverse=True), abs=1e-3
        )


def test_rescoring_repairs_lists_in_which_no_order_is_right(bag2seq, ngram, corpus):
    references = corpus[1][1500:]
    lists = [
        [Hypothesis.of(k, [b, a, *rest], {"LM0": [-1]}, -2, "0=0")]
        for k, (a, b, *rest) in enumerate(references)
    ]
    lists[7] = []
    grown = list(
        add_score(expand(lists, ngram, [bag2seq], Expansion(max_shift=1)), "Bag0", bag2seq)
    )
    parent, child = grown[0][:2]
    assert (parent.features[MOVED], parent.fields[4]) == ([0, 0, 0], " 0=0")
    assert (child.features["LM0"], child.features[MOVED][0], child.total, len(child.fields)) == (
        [-1],
        1,
        -2,
        4,
    )
    assert rerank(grown, {TOTAL: (1,)}) == [one[0].tokens if one else [] for one in lists]
    chosen = rerank(
        grown[50:], tune_weights(grown[:50], references[:50], {"Bag0": (0,), MOVED: MOVED_START})
    )
    assert sum(a == b for a, b in zip(chosen, references[50:], strict=True)) > 40
