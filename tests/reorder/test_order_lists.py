from mtcore.formats.nbest import Hypothesis
from reorder.examples import Text
from reorder.order_lists import translate_orders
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
