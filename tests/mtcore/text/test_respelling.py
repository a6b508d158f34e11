import numpy as np
import pytest

from mtcore.align.aligner_protocol import align
from mtcore.align.hmm_aligner import HmmAligner
from mtcore.align.mismatches import mismatched
from mtcore.io.reading import read_lines
from mtcore.text.character_ngrams import resembling
from mtcore.text.respelling import Respelling, Rule


def misspelt(words):
    return [word.replace("ch", "x").replace("ä", "á").replace("k", "qu") for word in words]


def test_a_text_gets_back_the_spelling_of_dev(corpus):
    train, dev = corpus[0][:1000], corpus[0][1000:]
    respelling = Respelling.learn(list(map(misspelt, train)), dev, ())
    before, after = (
        np.mean([change(misspelt(words)) == words for words in train])
        for change in (list, respelling.apply)
    )
    assert before < 0.3 and after > 0.8


def test_texts_that_agree_or_are_too_short_to_tell_give_no_rule(corpus):
    assert not Respelling.learn(corpus[0][:1000], corpus[0][1000:], ()).rules
    assert not Respelling.learn(list(map(misspelt, corpus[0])), corpus[0][:50], ()).rules
    assert not Respelling.learn([], corpus[0], ()).rules


def test_another_topic_is_no_other_spelling(shared):
    names = "ja-en/dev.en", "de-en/dev.en", "kyoto/dev.en"
    texts = [[line.split() for line in read_lines(shared / "data" / name)] for name in names]
    assert not any(Respelling.learn(text, dev, ()).rules for text in texts for dev in texts)


def test_rules_keep_capitals_and_foreign_words_and_can_join_a_cut_word():
    respelling = Respelling([Rule("qu", "k"), Rule(" ' ", "'"), Rule("h", "")], {"quito"})
    words = ["Quena", "Quito", "aqui", "ch", "'", "a", "h"]
    assert respelling.apply(words) == ["Kena", "Quito", "aki", "c'a"]
    assert respelling.apply(["h"]) == ["h"]


@pytest.mark.parametrize("is_mixed", [True, False])
def test_the_lines_like_dev_are_chosen_unless_all_are(corpus, is_mixed):
    german, english = (list(map(" ".join, side)) for side in corpus[:2])
    lines = [*english[:300], *(german if is_mixed else english)[300:1200], "", "İ"]
    rows = resembling(lines, english[1200:])
    assert rows[:300] == list(range(300))
    assert len(rows) == pytest.approx(len(lines) / 3 if is_mixed else len(lines), abs=2)


def test_pairs_with_the_wrong_target_are_found_by_their_links(corpus):
    german, english = corpus[0], [*corpus[1][1:100], corpus[1][0], *corpus[1][100:]]
    tokens = np.array([len(f) + len(e) for f, e in zip(german, english, strict=True)])
    found = mismatched(align(german, english, HmmAligner()), tokens)
    assert found[:100].mean() > 0.5 and found[100:].mean() < 0.01
