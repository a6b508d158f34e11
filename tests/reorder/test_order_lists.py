from mtcore.formats.nbest import Hypothesis
from reorder.examples import Text
from reorder.order_lists import translate_next_orders, translate_orders
from third_party.preparation import Preparation


def test_several_orders_are_translated_and_the_first_is_the_usual_one(model, corpus, tmp_path):
    def copy(sentences, matrices, nbest):
        return [[Hypothesis.of(k, words, {}, 0)] for k, words in enumerate(sentences)]

    words, unchanged = corpus[0][0], Preparation()
    empty, found = translate_orders(Text([[], words]), model, 3, unchanged, copy)
    assert [entry.text for entry in empty] == [""]
    assert [found[0].text] == model.reorder([" ".join(words)])
    assert len({entry.text for entry in found}) == 3
    assert all(sorted(entry.tokens) == sorted(words) for entry in found)


def test_the_next_orders_share_one_list_and_leave_out_the_usual_one(model, corpus):
    def copy(sentences, matrices, nbest):
        return [
            [Hypothesis.of(k, words, {}, k - n) for n in range(nbest)]
            for k, words in enumerate(sentences)
        ]

    words = corpus[0][0]
    none, found = translate_next_orders(Text([["Ja"], words]), model, 3, Preparation(), copy, 4)
    assert none == []
    assert [(entry.sentence, entry.total) for entry in found] == [(1, 1), (1, 0), (1, 0), (1, -1)]
    assert len({entry.text for entry in found} - {*model.reorder([" ".join(words)])}) == 2
