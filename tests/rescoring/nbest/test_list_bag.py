from collections import Counter
from functools import reduce
from itertools import permutations
from operator import or_

import numpy as np
import pytest
import sacrebleu

from mtcore.errors import LopsideError
from mtcore.formats.nbest import Hypothesis
from mtcore.formats.nbest_files import read_nbest
from mtcore.formats.weights import read_weights
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from mtcore.text.tokens import write_sentences
from rescoring.nbest.added_features import BUILT, LENGTH, POSTERIOR, TOTAL, UNLISTED
from rescoring.nbest.feature_matrix import Table
from rescoring.nbest.list_batches import Batch
from rescoring.nbest.list_search import ListSearch, list_guides
from rescoring.nbest.nbest_settings import Expansion
from rescoring.nbest.score_and_expand import rescore
from rescoring.search.translation import translate

WORDS = ["the", "old", "letter", "bought"]


def random_list(random, sentence=0, longest=3):
    texts = (random.choice(WORDS, random.integers(1, longest + 1)).tolist() for _ in range(3))
    return [Hypothesis.of(sentence, text, {"LM0": [-1]}, random.normal()) for text in texts]


def bag_of(entries):
    return reduce(or_, (Counter(entry.tokens) for entry in entries))


def ngrams(words, n):
    """A 1-gram also says which copy of its word it is."""
    if n == 1:
        return [(word, words[:k].count(word)) for k, word in enumerate([*words, None])]
    padded = [None] * (n - 1) + [*words, None]
    return [tuple(padded[k : k + n]) for k in range(len(words) + 1)]


def plain_features(entries, words):
    shares = np.exp([entry.total for entry in entries])
    posteriors = [
        [shares @ [gram in ngrams(e.tokens, n) for e in entries] for gram in ngrams(words, n)]
        for n in (1, 2, 3, 4)
    ] / shares.sum()
    return {POSTERIOR: posteriors.sum(axis=1), UNLISTED: (posteriors[1:] == 0).sum(axis=1)}


def test_posteriors_equal_a_plain_version_even_for_words_outside_the_bag(random):
    lists = [random_list(random, k, longest=7) for k in range(20)]
    texts = [[random.choice([*WORDS, "new"], n).tolist() for n in (0, 3, 9)] for _ in lists]
    found = ListSearch(lists, None, {}, beam=5).features(texts)
    for entries, sentences, rows in zip(lists, texts, found, strict=True):
        for words, features in zip(sentences, rows, strict=True):
            expected = plain_features(entries, words)
            assert features[POSTERIOR][0] == pytest.approx(expected[POSTERIOR][0])
            if not Counter(words) - bag_of(entries):
                assert features == {name: pytest.approx(expected[name]) for name in expected}


@pytest.mark.parametrize(
    "names", [["ngram"], pytest.param(["ngram", "rnnlm", "seq2seq"], marks=pytest.mark.slow)]
)
def test_a_wide_beam_finds_the_best_sentence_of_each_length(word_models, random, names):
    guides = list_guides(list(map(word_models, names)))
    lists, sources = [random_list(random, k) for k in range(12)], [["der", "Brief"]] * 12
    weights = {name: (random.random(),) for name in (*guides, LENGTH)}
    weights |= {POSTERIOR: tuple(random.random(4)), UNLISTED: tuple(random.normal(size=3))}

    def score(entries, words):
        features = plain_features(entries, words) | {LENGTH: [len(words)]}
        features |= {name: model.score([words], sources[:1]) for name, model in guides.items()}
        return sum(np.dot(values, features[name]) for name, values in weights.items())

    found = ListSearch(lists, sources, guides, beam=400).build(weights)
    for entries, sentences in zip(lists, found, strict=True):
        lengths = {len(words) for words in sentences}
        assert lengths >= {len(entry.tokens) for entry in entries}
        best = {}
        for length in lengths:
            every = set(permutations(bag_of(entries).elements(), length))
            best[length] = max(score(entries, list(words)) for words in every)
            first = next(words for words in sentences if len(words) == length)
            assert score(entries, first) == pytest.approx(best[length], abs=2e-3)
        assert score(entries, sentences[0]) == pytest.approx(max(best.values()), abs=2e-3)


@pytest.mark.parametrize("bag", ["list", "both"])
def test_new_hypotheses_stay_within_the_bag_and_claim_no_decoder_score(word_models, random, bag):
    lists = [random_list(random, k, longest=9) for k in range(30)]
    lists[3], lists[4] = [], [Hypothesis.of(4, [], {"LM0": [-1]}, -1)]
    grown = list(rescore([Batch(lists, None)], [word_models("ngram")], Expansion(bag=bag)))
    assert (len(grown[3]), len(grown[4])) == (0, 1)
    assert len({tuple(entry.features) for entries in grown for entry in entries}) == 1
    table = Table.of(grown)
    for k in range(5, 30):
        built = [entry for entry in grown[k] if entry.features[BUILT][0]]
        others = grown[k][: -len(built)]
        assert built and [e.tokens for e in others[:3]] == [e.tokens for e in lists[k]]
        assert not any(Counter(entry.tokens) - bag_of(lists[k]) for entry in built)
        assert {(entry.total, *entry.features["LM0"]) for entry in built} == {(0, 0)}
        imputed = table.columns[TOTAL][table.offsets[k + 1] - 1, 0]
        assert imputed == pytest.approx(np.mean([entry.total for entry in others]))


def test_weights_for_other_models_are_refused(word_models):
    with pytest.raises(LopsideError, match="tune-search"):
        rescore([], [word_models("ngram")], Expansion(bag="list"), search_weights={"LM0": (1,)})


@pytest.mark.slow
def test_the_commands_build_what_no_hypothesis_has(
    lopside, word_models, corpus, tmp_path, monkeypatch
):
    """Each hypothesis has a wrong word in another place. The search is tuned on a sample."""
    monkeypatch.setattr("rescoring.nbest.search_tuning._MOST_LISTS", 60)
    references = corpus[1][1500:]
    write_sentences(tmp_path / "ref", references)
    word_models("ngram").save(tmp_path / "lm")
    lines = (
        f"{k} ||| {' '.join([*words[:place], f'x{place}', *words[place + 1 :]])} ||| F0= 1 ||| -1"
        for k, words in enumerate(references)
        for place in range(3)
    )
    write_lines(tmp_path / "lists", lines)
    lopside("nbest tune-search ref -m lm -i lists -o search")
    assert set(read_weights(tmp_path / "search")) == {"Ngram0", POSTERIOR, UNLISTED, LENGTH}
    lopside("nbest expand --bag list -m lm --weights search -i lists -o grown")
    assert lopside("nbest rerank -i grown") == lopside("nbest rerank -i lists")
    lopside("nbest tune ref -i grown -o weights")
    output = lopside("nbest rerank --weights weights -i grown").splitlines()
    assert sum(map(str.__eq__, output, read_lines(tmp_path / "ref"))) > 95
    write_sentences(tmp_path / "short", references[1:])
    assert "short has" in lopside("nbest tune-search short -m lm -i lists", status=1)
    assert "--bag list" in lopside("nbest expand -m lm --weights search -i lists", status=2)


def test_raw_hypotheses_are_scored_as_tokens_and_stay_as_they_were(lopside, word_models, tmp_path):
    texts = ["Yesterday, the baker's letter  came.", "The letter came, from Anna."]
    write_lines(tmp_path / "lists", (f"0 ||| {text} ||| F0= 1 ||| -1" for text in texts))
    model = word_models("ngram")
    model.save(tmp_path / "lm")
    lopside("nbest expand --bag both --beam 50 --tokenize en -m lm -i lists -o grown")
    (entries,) = read_nbest(tmp_path / "grown")
    assert [entry.text for entry in entries[:2]] == texts
    tokens = ["The", "letter", "came", ",", "from", "Anna", "."]
    assert entries[1].features["Ngram0"] == pytest.approx(model.score([tokens]), 1e-5)
    assert lopside("nbest rerank --tokenize en -i grown") == f"{texts[0]}\n"
    new = [entry.text for entry in entries[2:]]
    assert len(new) > 50
    for text in new:
        assert not text[0].islower()
        assert not any(bad in text for bad in (" ,", " .", "anna", "came Yesterday", "came The"))


@pytest.mark.slow
def test_seq2seq_translates_alone(word_models, corpus):
    model, sources = word_models("seq2seq"), [*corpus[0][1500:], []]
    lists = translate(model, sources, ratio=1.0)
    assert lists.pop() == []
    best = [max(entries, key=lambda entry: entry.total) for entries in lists]
    scores = model.score([entry.tokens for entry in best], sources)
    assert [entry.total for entry in best] == pytest.approx(scores, abs=2e-3)
    output, references = [entry.text for entry in best], list(map(" ".join, corpus[1][1500:]))
    right, wrong = (
        sacrebleu.corpus_chrf(output, [r]).score for r in (references, references[::-1])
    )
    assert right > wrong + 5
