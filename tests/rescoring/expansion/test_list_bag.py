from collections import Counter
from functools import reduce
from itertools import permutations
from operator import or_

import numpy as np
import pytest

from mtcore.errors import LopsideError
from mtcore.formats.nbest import Hypothesis
from mtcore.formats.nbest_files import read_nbest
from mtcore.formats.weights import read_weights, write_weights
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from mtcore.text.tokens import write_sentences
from rescoring.expansion.list_guides import Guides, drafts_of
from rescoring.expansion.list_search import ListSearch
from rescoring.expansion.search_tuning import _surest, _Trial, tune_search
from rescoring.expansion.settings import Expansion
from rescoring.lists.added_features import (
    BUILT,
    CHOSEN,
    COVERED,
    DRAFTED,
    LENGTH,
    POSTERIOR,
    REPEATED,
    TOTAL,
    UNLISTED,
)
from rescoring.lists.feature_matrix import Table
from rescoring.lists.list_batches import Batch
from rescoring.lists.pooling import pool_decoders
from rescoring.search.list_bags import ListBags, shares_of
from rescoring.selection.settings import Reranking
from tests.helpers import Drafter, expanded
from third_party.sacrebleu_scoring import Scoring, ScoringRules

WORDS = ["the", "old", "letter", "bought"]


def random_list(random, sentence=0, longest=3):
    texts = (random.choice(WORDS, random.integers(1, longest + 1)).tolist() for _ in range(3))
    return [Hypothesis.of(sentence, text, {"LM0": [-1]}, random.normal()) for text in texts]


def bag_of(entries):
    return reduce(or_, (Counter(entry.tokens) for entry in entries))


def ngrams(words, n):
    """Each n-gram, and which copy of it that is."""
    padded = [None] * (n - 1) + [*words, None]
    grams = [tuple(padded[k : k + n]) for k in range(len(words) + 1)]
    return [(gram, grams[:k].count(gram)) for k, gram in enumerate(grams)]


def plain_features(entries, words, rivals=None):
    """An n-gram counts only if the list and its `rivals` have each shorter one that ends there."""

    def held(some):
        return np.array(
            [
                [[gram in ngrams(e.tokens, n) for e in some] for gram in ngrams(words, n)]
                for n in (1, 2, 3, 4)
            ]
        )

    listed = np.logical_and.accumulate(held(rivals or entries).any(axis=2))
    shares = np.exp([entry.total for entry in entries])
    posteriors = listed * (held(entries) @ shares) / shares.sum()
    repeats = ~listed[2] & [copy > 0 for _, copy in ngrams(words, 3)]
    return {
        POSTERIOR: posteriors.sum(axis=1),
        REPEATED: repeats.sum(keepdims=True),
        UNLISTED: (~listed[1:]).sum(axis=1),
    }


def plain_coverage(model, words, source):
    missed = 1
    for word in words:
        links, importance = model.bag_links([[word]], [source])
        missed *= 1 - links[0, 0]
    return [(1 - missed) @ importance[0]]


def likely_words(entries):
    shares = np.exp([entry.total for entry in entries])
    copies = {copy for entry in entries for copy in ngrams(entry.tokens, 1)[:-1]}
    held = {copy: shares @ [copy in ngrams(e.tokens, 1) for e in entries] for copy in copies}
    return sorted(word for ((word,), _), share in held.items() if share >= 0.3 * shares.sum())


def test_posteriors_equal_a_plain_version_even_for_words_outside_the_bag(random):
    lists = [random_list(random, k, longest=7) for k in range(20)]
    texts = [[random.choice([*WORDS, "new"], n).tolist() for n in (0, 3, 9)] for _ in lists]
    found = ListSearch(Batch(lists, None), Guides({}), beam=5).features(texts)
    for entries, sentences, rows in zip(lists, texts, found, strict=True):
        for words, features in zip(sentences, rows, strict=True):
            expected = plain_features(entries, words)
            assert features[POSTERIOR][0] == pytest.approx(expected[POSTERIOR][0])
            if not Counter(words) - bag_of(entries):
                assert features == {name: pytest.approx(expected[name]) for name in expected}


def test_each_pooled_decoder_has_its_own_posteriors_in_the_features_and_the_search(random):
    own = [[random_list(random, k) for _ in range(2)] for k in range(8)]
    own[0][1] = []
    lists = list(map(pool_decoders, own))
    guides = Guides({}).for_lists(lists)._replace(sharpness=1.0)
    weights = {POSTERIOR: tuple(random.random(8)), UNLISTED: (-0.3, 0.2, -0.1), LENGTH: (0.1,)}
    weights |= {REPEATED: (0.0,)}

    def plain(row, words):
        parts = (
            plain_features(e, words, lists[row])[POSTERIOR] if e else np.zeros(4) for e in own[row]
        )
        return plain_features(lists[row], words) | {POSTERIOR: np.concatenate(list(parts))}

    def score(row, words):
        features = plain(row, list(words)) | {LENGTH: [len(words)]}
        return sum(np.dot(values, features[name]) for name, values in weights.items())

    search = ListSearch(Batch(lists, None), guides, beam=400)
    built = search.build(weights)
    for row, ((best, *_), (features, *_)) in enumerate(
        zip(built, search.features(built), strict=True)
    ):
        assert features == {n: pytest.approx(v, abs=1e-4) for n, v in plain(row, best).items()}
        rivals = permutations(bag_of(lists[row]).elements(), len(best))
        assert score(row, best) == pytest.approx(max(score(row, r) for r in rivals), abs=1e-4)


def test_a_repeated_ngram_is_worth_only_the_hypotheses_that_repeat_it(random):
    for _ in range(30):
        texts = [random.choice(WORDS[:2], 12).tolist() for _ in range(4)]
        entries = [Hypothesis.of(0, text, {}, random.normal()) for text in texts]
        words = random.permutation(list(bag_of(entries).elements())).tolist()
        expected = np.concatenate(list(plain_features(entries, words).values()))
        bags = ListBags([texts])
        totals = np.array([entry.total for entry in entries])
        posteriors = bags.posteriors([texts], [shares_of(totals, np.zeros(4, int), 1)])
        path = bags.paths(0, [words])
        assert posteriors.totals(0, path)[0] == pytest.approx(expected)

        weights = random.normal(size=len(expected))
        prefix, score = posteriors.begin(weights), 0.0
        for slot in path.values:
            score += prefix.next_scores()[0, 0, slot]
            prefix, _ = prefix.extend(np.array([[0]]), np.array([[slot]]))
        assert score + prefix.end_scores().item() == pytest.approx(expected @ weights)


def test_the_search_does_not_go_round_a_sure_phrase():
    totals = {"the son of the king of spain died": 0, "the the the of of of son son king king": -20}
    entries = [Hypothesis.of(0, text.split(), {}, total) for text, total in totals.items()]
    weights = {POSTERIOR: (0.1, 1, 1, 1), UNLISTED: (-0.1,) * 3, REPEATED: (0,), LENGTH: (0.0,)}
    ((best, *_),) = ListSearch(Batch([entries], None), Guides({}), beam=50).build(weights)
    assert best == entries[0].tokens


def test_posteriors_do_not_depend_on_the_scale_of_the_totals(random):
    lists = [random_list(random, k) for k in range(9)]
    scaled = [[entry._replace(total=50 * entry.total) for entry in entries] for entries in lists]
    texts = [[entries[0].tokens] for entries in lists]
    one, other = (
        [
            row[POSTERIOR]
            for (row,) in ListSearch(Batch(some, None), Guides({}).for_lists(some), 5).features(
                texts
            )
        ]
        for some in (lists, scaled)
    )
    assert np.allclose(one, other)


def test_the_heuristic_keeps_a_narrow_beam_from_taking_sure_words_too_early(word_models, corpus):
    """The list is unsure of its first three words, and only the model knows their place."""
    sentences = [words for words in corpus[1][1500:] if len(words) > 6]
    lists = [
        [Hypothesis.of(k, text, {}, 0) for text in (words, words[3:])]
        for k, words in enumerate(sentences)
    ]
    weights = {"Ngram0": (1.0,), POSTERIOR: (20.0, 0, 0, 0), UNLISTED: (0, 0, 0), LENGTH: (0.0,)}
    weights |= {REPEATED: (0,)}

    def total(guides):
        built = ListSearch(Batch(lists, None), guides, beam=1).build(weights)
        pairs = zip(built, sentences, strict=True)
        whole = [next(w for w in found if len(w) == len(words)) for found, words in pairs]
        return word_models("ngram").score(whole).sum()

    guides = Guides.among([word_models("ngram")])
    assert total(guides) > total(guides._replace(heuristic=0.0))


def test_weights_keep_what_their_search_must_repeat_and_older_ones_mean_what_they_did(tmp_path):
    tuned = Guides({}, drafts=5, decoders=2, sharpness=7.5)
    write_weights(tmp_path / "noted", tuned.noted(tuned.start_weights()))
    weights = read_weights(tmp_path / "noted")
    assert Guides({}, drafts_of(weights)).for_weights(weights) == tuned
    plain = Guides({}, drafts=1).start_weights()
    assert Guides({}, drafts_of(plain)).for_weights(plain) == Guides({}, 8, heuristic=0.0)


@pytest.mark.parametrize(
    ("names", "drafts"),
    [
        (["ngram"], 0),
        (["ngram"], 2),
        pytest.param(["ngram", "rnnlm", "seq2seq"], 0, marks=pytest.mark.slow),
        pytest.param(["ngram", "loose"], 0, marks=pytest.mark.slow),
    ],
)
def test_a_wide_beam_finds_the_best_sentence_of_each_length(word_models, random, names, drafts):
    models = list(map(word_models, names))
    guides = Guides.among([Drafter(*models)] if drafts else models, drafts)
    drafted = [Hypothesis.of(0, text, {}, 0) for text in Drafter.texts[:drafts]]
    lists, sources = [random_list(random, k) for k in range(12)], [["der", "Brief"]] * 12
    weights = {name: (random.random(),) for name in (*guides.models, LENGTH)}
    weights |= {REPEATED: (0.0,)} | ({COVERED: (3.0,)} if "seq2seq" in names else {})
    weights |= {CHOSEN: (0.5,)} if "loose" in names else {}
    weights |= {POSTERIOR: tuple(random.random(4)), UNLISTED: tuple(random.normal(size=3))}
    weights |= {DRAFTED: tuple(random.random(4))} if drafts else {}

    def score(entries, words):
        features = plain_features(entries, words) | {LENGTH: [len(words)]}
        features |= {name: m.score([words], sources[:1]) for name, m in guides.models.items()}
        features |= {DRAFTED: plain_features(drafted, words)[POSTERIOR]} if drafts else {}
        if COVERED in weights:
            features[COVERED] = plain_coverage(guides.linker, words, sources[0])
        if guides.chooser:
            features[CHOSEN] = guides.chooser.score([words], [likely_words(entries)])
        return sum(np.dot(values, features[name]) for name, values in weights.items())

    found = ListSearch(Batch(lists, sources), guides, beam=400).build(weights)
    for entries, sentences in zip(lists, found, strict=True):
        lengths = {len(words) for words in sentences}
        assert lengths >= {len(entry.tokens) for entry in entries}
        best = {}
        for length in lengths:
            every = set(permutations(bag_of(entries + drafted).elements(), length))
            best[length] = max(score(entries, list(words)) for words in every)
            first = next(words for words in sentences if len(words) == length)
            assert score(entries, first) == pytest.approx(best[length], abs=2e-3)
        assert score(entries, sentences[0]) == pytest.approx(max(best.values()), abs=2e-3)


@pytest.mark.parametrize("bag", ["list", "both"])
def test_new_hypotheses_stay_within_the_bag_and_get_their_lists_means(word_models, random, bag):
    lists = [random_list(random, k, longest=9) for k in range(30)]
    lists[3], lists[4] = [], [Hypothesis.of(4, [], {"LM0": [-1]}, -1)]
    grown = expanded([Batch(lists, None)], [word_models("ngram")], Expansion(bag=bag))
    assert (len(grown[3]), len(grown[4])) == (0, 1)
    assert len({tuple(entry.features) for entries in grown for entry in entries}) == 1
    table = Table.of(grown)
    for k in range(5, 30):
        built = [entry for entry in grown[k] if entry.features[BUILT][0]]
        others = grown[k][: -len(built)]
        assert built and [e.tokens for e in others[:3]] == [e.tokens for e in lists[k]]
        assert not any(Counter(entry.tokens) - bag_of(lists[k]) for entry in built)
        means = np.mean([[entry.total, *entry.features["LM0"]] for entry in others], axis=0)
        assert all([e.total, *e.features["LM0"]] == pytest.approx(means, rel=1e-5) for e in built)
        imputed = table.columns[TOTAL][table.offsets[k + 1] - 1, 0]
        assert imputed == pytest.approx(np.mean([entry.total for entry in others]))


def test_drafts_add_their_words_and_a_feature(word_models, random):
    lists, model = [random_list(random, k) for k in range(10)], Drafter(word_models("ngram"))
    drafted = [Hypothesis.of(0, text, {}, 0) for text in Drafter.texts]
    grown = expanded([Batch(lists, [["der"]] * 10)], [model], Expansion(bag="list", drafts=2))
    used = set()
    for old, entries in zip(lists, grown, strict=True):
        for entry in entries:
            used.update(entry.tokens)
            assert not Counter(entry.tokens) - bag_of(old + drafted)
            expected = plain_features(drafted, entry.tokens)[POSTERIOR]
            assert entry.features[DRAFTED] == pytest.approx(expected, abs=1e-4)
    assert "new" in used


def test_drafts_with_no_translator_are_refused(word_models):
    with pytest.raises(LopsideError, match="leave out --drafts"):
        expanded([], [word_models("ngram")], Expansion(drafts=8))


def test_weights_for_other_models_are_refused(word_models):
    with pytest.raises(LopsideError, match="tune-search"):
        expanded([], [word_models("ngram")], Expansion(bag="list"), weights={"LM0": (1,)})


@pytest.mark.parametrize("cut", [0, 2])
def test_the_starts_are_enough_to_tune_the_length(word_models, corpus, monkeypatch, cut):
    monkeypatch.setattr("rescoring.expansion.search_tuning._ROUNDS", 0)
    sentences, model = [s for s in corpus[1][1500:] if len(s) > 6][:30], word_models("ngram")
    lists = [
        [Hypothesis.of(k, words[:end], {}, 0) for end in (-2, None)]
        for k, words in enumerate(sentences)
    ]
    references = [words[: len(words) - cut] for words in sentences]
    scoring = Scoring([list(map(" ".join, references))], ScoringRules())
    weights = tune_search([Batch(lists, None)], Guides.among([model]), scoring, 5, Reranking())
    built = ListSearch(Batch(lists, None), Guides.among([model]), beam=5).build(weights)
    expected = sum(map(len, references))
    assert sum(len(found[0]) for found in built) == pytest.approx(expected, rel=0.08)


@pytest.mark.slow
def test_the_commands_build_what_no_hypothesis_has(
    lopside, word_models, corpus, tmp_path, monkeypatch
):
    """Each hypothesis has a wrong word in another place. The search is tuned on a sample."""
    monkeypatch.setattr("rescoring.expansion.search_tuning._MOST_LISTS", 60)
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
    assert set(read_weights(tmp_path / "search")) == {
        "Ngram0",
        POSTERIOR,
        REPEATED,
        UNLISTED,
        LENGTH,
    }
    lopside("nbest expand --bag list -m lm --weights search -i lists -o grown")
    assert lopside("nbest rerank -i grown") == lopside("nbest rerank -i lists")
    lopside("nbest tune ref -i grown -o weights")
    output = lopside("nbest rerank --weights weights -i grown").splitlines()
    assert sum(map(str.__eq__, output, read_lines(tmp_path / "ref"))) > 95
    write_sentences(tmp_path / "short", references[1:])
    assert "short has" in lopside("nbest tune-search short -m lm -i lists", status=1)
    assert "--bag list" in lopside(
        "nbest expand --bag hypothesis -m lm --weights search -i lists", status=1
    )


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


@pytest.mark.parametrize(
    ("merits", "chosen"), [((33.4, 33.6, 33.9), 1), ((26.2, 26.7, 29.5), 2), ((44, 42, 43.5), 0)]
)
def test_tuning_starts_from_splicing_only_for_a_clear_gain(merits, chosen):
    trials = [_Trial(merit, {}) for merit in merits]
    assert _surest(*trials) is trials[chosen]
