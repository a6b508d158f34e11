import json
import subprocess

import numpy as np
import pytest
import sacrebleu

from mtcore.errors import LopsideError
from mtcore.formats.nbest import Hypothesis
from mtcore.formats.nbest_files import read_nbest
from mtcore.formats.nbest_lines import format_line
from mtcore.formats.weights import read_weights
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from mtcore.text.tokens import write_sentences
from rescoring.expansion.settings import Expansion
from rescoring.lists.added_features import MOVED, TOTAL
from rescoring.lists.feature_matrix import Table
from rescoring.lists.list_batches import Batch, ListFiles
from rescoring.lists.pooling import DECODER, pool_decoders
from rescoring.lists.references import AS_IT_IS
from rescoring.selection.reranking import oracle, rerank, tune_weights
from rescoring.selection.settings import Reranking
from tests.helpers import expanded
from third_party.sacrebleu_scoring import Scoring, ScoringRules

MARIAN = [
    "0 ||| old the letter ||| F0= -1.5 ||| -0.5",
    "0 ||| the let@@ ter ||| 0-0 1-1 ||| WordScores= -1 -2 ||| F0= -3 F1= -4 ||| -0.7",
    "2 |||  ||| 0.1,0.9 0.5,0.5 ||| F0= -2 ||| -2",
]
JSON_LINES = [
    '{"id": 0, "text": "old the letter", "score": -0.5, "note": ["a ||| ä"]}',
    '{"id": 0, "text": "the let@@ ter", "score": -0.7, "features": {"F0": -3, "F1": [-4]}}',
    '{"id": 2, "text": ""}',
]


def best(lists, *options):
    return [one[0].tokens if one else [] for one in rerank(lists, *options)]


def tuned(lists, references, **options):
    scoring = Scoring([list(map(" ".join, references))], ScoringRules())
    return tune_weights(Table.of(lists), scoring, Reranking(**options, mbr=False))


@pytest.mark.parametrize("lines", [MARIAN, JSON_LINES], ids=["Marian", "JSON"])
def test_lists_of_neural_systems_are_scored_expanded_and_reranked(word_models, tmp_path, lines):
    write_lines(tmp_path / "lists", lines)
    model, given = word_models("ngram"), list(read_nbest(tmp_path / "lists"))
    assert [format_line(one) for entries in given for one in entries] == lines
    scored = expanded(ListFiles(tmp_path / "lists").batches(), [model, model])
    assert list(scored[0][1].features) == ["F0", "F1", "Ngram0", "Ngram1"]
    assert scored[0][1].total == -0.7
    assert scored[0][0].features["Ngram0"] == pytest.approx(model.score([given[0][0].tokens]), 1e-5)
    assert best(scored, {"F1": (-1,)}) == [["the", "let@@", "ter"], [], []]
    grown = expanded([Batch(given, None)], [model], Expansion(bag="hypothesis"))
    assert ["the", "old", "letter"] in [one.tokens for one in grown[0]]
    assert all("ter" not in one.tokens or "let@@ ter" in format_line(one) for one in grown[0])
    with pytest.raises(LopsideError, match="already have Ngram0"):
        expanded([Batch(scored, None)], [model], Expansion(bag="hypothesis"))


def test_real_lists_lose_nothing_and_can_be_reranked(recorded, word_models):
    paths = [path for path in (recorded / "nbest").glob("*/*") if "nbest" in path.name]
    assert len(paths) == 8
    for path in paths:
        scored = expanded(ListFiles(path).batches(), [word_models("ngram")])
        entries = [one for own in scored for one in own]
        added = (f" Ngram0= {one.features['Ngram0'][0]:.6g}" for one in entries)
        restored = [
            format_line(one).replace(text, "") for one, text in zip(entries, added, strict=True)
        ]
        assert restored == read_lines(path)
        assert best(scored, {TOTAL: (1,)}) == [
            max(own, key=lambda o: o.total).tokens for own in scored
        ]
        ranked = rerank(scored, {"Ngram0": (1,)})
        assert all((np.diff([o.features["Ngram0"][0] for o in own]) <= 0).all() for own in ranked)


@pytest.mark.slow
def test_moses_tunes_on_scored_lists(shared, moses_root, run, files, tmp_path):
    folder = shared / "data/nbest/en-sw"
    run("lopside", "lm", "train", "ngram", folder / "src.en", "-o", tmp_path / "lm")
    expand = ["nbest", "expand", "--bag", "hypothesis", "-m", "lm", "-o", "lists"]
    run("lopside", *expand, "-i", folder / "nbest.gz", cwd=tmp_path)
    (tmp_path / "init.opt").write_text("".join(f"{f'{value} ' * 18}\n" for value in (0.1, 0, 1)))
    extractor = ["extractor", "-r", folder / "ref.sw", "-n", "lists", "-S", "s", "-F", "f"]
    for program, *flags in (extractor, ["mert", "-d", "18", "-n", "1", "-S", "s", "-F", "f"]):
        subprocess.run([moses_root / "bin" / program, *flags], cwd=tmp_path, check=True)
    assert "Moved0_2 Ngram0_0" in read_lines(tmp_path / "f")[0]
    assert len((tmp_path / "weights.txt").read_text().split()) == 18


def test_a_new_order_inherits_scores_and_can_keep_phrases_whole(word_models):
    model, words = word_models("ngram"), ["old", "letter", "the", "bought"]
    parent = Hypothesis.of(0, words, {"LM0": [-9], "TM0": [1, 2]}, -2, "0=0-1 1=2 2=3")
    ((first, *children),) = expanded(
        [Batch([[parent]], None)], [model], Expansion(1, 9, 0, True, bag="hypothesis")
    )
    assert (first.features[MOVED], first.segmentation) == ([0, 0, 0], "0=0-1 1=2 2=3")
    assert len(children) == 5
    for child in children:
        gain = child.features["Ngram0"][0] - first.features["Ngram0"][0]
        assert "old letter" in child.text
        assert (child.features["TM0"], child.total, child.segmentation) == ([1, 2], -2, "")
        assert child.features["LM0"] == pytest.approx([gain - 9], abs=1e-3)
        assert child.features[MOVED][::2] == pytest.approx([1, gain], abs=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"optimiser": "mert", "metric": "chrf"},
        {"optimiser": "mert", "samples": 0, "metric": "ter"},
    ],
)
@pytest.mark.slow
def test_rescoring_repairs_lists_in_which_no_order_is_right(word_models, corpus, options):
    references = corpus[1][1500:]
    lists = [
        [Hypothesis.of(k, [b, a, *rest], {"LM0": [-1]}, -2)]
        for k, (a, b, *rest) in enumerate(references)
    ]
    lists[7] = []
    models = [word_models("ngram"), word_models("bag2seq")]
    grown = expanded([Batch(lists, None)], models, Expansion(max_shift=1, bag="hypothesis"))
    assert best(grown, {TOTAL: (1,)}) == best(lists)
    chosen = best(grown[50:], tuned(grown[:50], references[:50], **options))
    assert sum(map(list.__eq__, chosen, references[50:])) > 40


def test_the_guard_resists_features_that_are_noise(corpus, random):
    """The decoder's total is a fair guide, and forty other features mean nothing."""

    def entries(k, words):
        for _ in range(20):
            wrong = random.random(len(words)) < 0.3
            text, noise = np.where(wrong, "x", words).tolist(), {"Noise0": random.normal(size=40)}
            yield Hypothesis.of(k, text, noise, random.normal() * 2 - wrong.sum())

    references = corpus[1][:330]
    lists = [list(entries(*pair)) for pair in enumerate(references)]
    guarded, plain = (
        sum(
            words.count("x")
            for words in best(lists[30:], tuned(lists[:30], references[:30], samples=n))
        )
        for n in (24, 0)
    )
    assert guarded < plain


def test_minimum_bayes_risk_equals_a_plain_version(random):
    metric = sacrebleu.BLEU(tokenize="none", smooth_method="add-k", effective_order=True)
    for _ in range(10):
        texts = [" ".join(random.choice(list("abc"), random.integers(4, 9))) for _ in range(8)]
        entries = [Hypothesis.of(0, text.split(), {}, random.normal()) for text in texts]
        gains = [
            sum(
                np.exp(0.5 * other.total) * metric.sentence_score(text, [rival]).score
                for other, rival in zip(entries, texts, strict=True)
            )
            for text in texts
        ]
        assert best([entries], None, 0.5) == [texts[np.argmax(gains)].split()]


def test_the_oracle_scores_as_sacrebleu_does_with_three_references(recorded):
    folder = recorded / "nbest/three-references"
    scoring = AS_IT_IS.read(sorted(folder.glob("ref.*")))
    table = Table.of(read_nbest(folder / "nbest.txt"))
    judged = table.candidates(scoring, "bleu")
    chosen = oracle(judged)
    output = [table.texts[row] for row in chosen]
    expected = sacrebleu.corpus_bleu(output, scoring.references, tokenize="none").score
    assert judged.merit_of(chosen) == pytest.approx(expected)
    for row, sentence in enumerate(table.sentences):
        changed = np.where(np.arange(table.size) == sentence, row, chosen)
        assert judged.merit_of(changed) <= expected + 1e-6


@pytest.mark.slow
def test_the_commands_pipe_together(run, word_models, corpus, tmp_path):
    def lopside(line, text="", **options):
        return run("lopside", *line.split(), input=text, cwd=tmp_path, **options)

    references = corpus[1][1500:]
    write_sentences(tmp_path / "ref", references)
    write_sentences(tmp_path / "src", corpus[0][1500:])
    for name in ("ngram", "seq2seq"):
        word_models(name).save(tmp_path / name)
    lists = "".join(
        f"{k} ||| {' '.join([b, a, *rest])} ||| F0= 0 ||| 0\n"
        for k, (a, b, *rest) in enumerate(references)
    )
    grown = lopside("nbest expand --bag hypothesis -m ngram --max-shift 1", lists).stdout
    scored = lopside("nbest score -m seq2seq --source src", grown).stdout
    assert "Warning" not in lopside("nbest tune ref ref -o weights", scored).stderr
    assert {TOTAL, "Seq2seq0"} < set(read_weights(tmp_path / "weights"))
    assert "new for 0 of 100" in lopside("nbest rerank -o before", scored).stderr
    assert "No feature helps" in lopside("nbest tune ref", lists).stderr
    assert "new for 0" not in lopside("nbest rerank --weights weights -o after", scored).stderr
    rows = json.loads(lopside("compare ref before after --format json").stdout)["systems"]
    assert rows[1]["bleu"]["score"] > rows[0]["bleu"]["score"] + 10
    assert "Oracle bleu" in lopside("nbest rerank --oracle ref", scored).stderr
    ranked = lopside("nbest rerank --sort --mbr", scored).stdout
    assert sorted(ranked.splitlines()) == sorted(scored.splitlines())
    assert "no feature" in lopside("nbest rerank --weights weights", lists, status=1).stderr
    assert "ref has 100" in lopside("nbest tune ref", lists.splitlines()[0], status=1).stderr


def test_pooled_decoders_keep_their_features_and_the_first_ones_best_leads():
    own = [Hypothesis.of(0, ["a"], {"LM0": [-1]}, -9), Hypothesis.of(0, ["b"], {"LM0": [-2]}, -9.5)]
    other = [Hypothesis.of(0, ["c"], {"LM0": [-3], "LinearOrdering0": [4]}, 7)]
    table = Table.of([pool_decoders([own, other])])
    assert table.choose({TOTAL: (1,)}).tolist() == [0]
    assert table.columns[TOTAL].ravel().tolist() == [0, -0.5, 0]
    assert table.columns["LinearOrdering0"].ravel().tolist() == [0, 0, 4]
    assert table.columns[DECODER].tolist() == [[1, 0], [1, 0], [0, 1]]
    assert [entry.text for entry in pool_decoders([own, other], size=1)] == ["a", "c"]
