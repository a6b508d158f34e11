import numpy as np
import pytest

pytestmark = pytest.mark.slow


def test_only_a_model_that_learnt_from_loose_bags_can_choose(word_models):
    assert word_models("loose").traits.can_choose
    assert not word_models("bag2seq").traits.can_choose


def test_it_chooses_a_sentence_by_a_bag_with_a_word_to_spare_and_a_word_missing(
    word_models, corpus
):
    model, sentences = word_models("loose").choosing(), corpus[1][1500:]
    bags = [[*words[:2], *words[3:], "letter"] for words in sentences]
    own = model.score(sentences, bags)
    assert np.mean(own > model.score(sentences, bags[1:] + bags[:1])) > 0.9
    assert np.mean(own > model.score([[*words, "letter"] for words in sentences], bags)) > 0.9
    assert np.mean(own > model.score([words[:2] + words[3:] for words in sentences], bags)) > 0.5
    assert own == pytest.approx(model.score(sentences, [bag[::-1] for bag in bags]), abs=1e-3)


def test_an_empty_bag_and_an_empty_sentence_have_scores(word_models):
    scores = word_models("loose").choosing().score([[], ["the"], []], [[], [], ["the"]])
    assert (scores < 0).all() and (scores > -50).all()
