import numpy as np
import pytest
import sacrebleu

from mtcore.formats.nbest_files import read_nbest
from mtcore.formats.weights import read_weights
from mtcore.io.writing import write_lines
from mtcore.metrics.pairwise import pairwise_bleu, pairwise_chrf


def test_pairwise_scores_equal_sacrebleus(random):
    words = ["a", "ab", "ba", "ä", "𝔘", "a\u00a0b"]
    texts = ["", *(" ".join(random.choice(words, random.integers(1, 30))) for _ in range(25))]
    bleu = sacrebleu.BLEU(tokenize="none", smooth_method="add-k", effective_order=True)
    found = {
        bleu: pairwise_bleu(list(map(str.split, texts))),
        sacrebleu.CHRF(): pairwise_chrf(texts),
    }
    for metric, scores in found.items():
        expected = [[metric.sentence_score(h, [r]).score for r in texts] for h in texts]
        assert scores == pytest.approx(np.array(expected), abs=1e-4)


def test_pooling_takes_outputs_and_lists_and_keeps_their_text(lopside, tmp_path):
    write_lines(tmp_path / "plain", ["It's  here.", "", "a ||| b"])
    lists = ["0 ||| one ||| F0= 1 ||| -3", "0 ||| two ||| F0= 2 ||| -5", "2 ||| x ||| F0= 2 ||| -9"]
    write_lines(tmp_path / "lists", lists)
    lopside("nbest pool plain lists -o pooled")
    pooled = list(read_nbest(tmp_path / "pooled"))
    texts = [[entry.text for entry in entries] for entries in pooled]
    assert texts == [["It's  here.", "one", "two"], [""], ["a ||| b", "x"]]
    assert pooled[0][0].features == {"System0": [1], "System1": [0, 0]}
    assert (pooled[0][2].features, pooled[0][2].total) == ({"System0": [0], "System1": [1, -2]}, -2)
    write_lines(tmp_path / "short", ["one"])
    assert "short ends after 1 sentences, but plain" in lopside("nbest pool plain short", status=1)
    assert "plain" in lopside("nbest pool plain lists -o plain", status=1)


@pytest.mark.parametrize("metric", ["bleu", "chrf"])
@pytest.mark.slow
def test_tuned_evidence_is_not_outvoted_by_bad_systems_that_agree(
    lopside, corpus, random, tmp_path, metric
):
    def damaged(words, rate):
        return " ".join(f"x{random.integers(999)}" if random.random() < rate else w for w in words)

    references = corpus[1][:400]
    systems = [[damaged(words, 0.5) for words in references]] * 4
    systems += [[damaged(words, random.random() / 3) for words in references] for _ in range(4)]
    for split, rows in (("dev", slice(200)), ("test", slice(200, 400))):
        for k, lines in enumerate(systems):
            write_lines(tmp_path / f"{k}", lines[rows])
        lopside(f"nbest pool 0 1 2 3 4 5 6 7 -o {split}")
    write_lines(tmp_path / "ref", map(" ".join, references[:200]))
    lopside(f"nbest tune ref --mbr --metric {metric} -i dev -o weights")
    weights = read_weights(tmp_path / "weights")
    assert weights["Evidence.System0"] < weights["Evidence.System7"]

    def score(lines):
        return sacrebleu.corpus_bleu(lines, [list(map(" ".join, references[200:]))]).score

    equal, tuned = (
        score(lopside(f"nbest rerank --mbr --metric {metric} -i test {more}").splitlines())
        for more in ("", "--weights weights")
    )
    assert equal < max(score(lines[200:]) for lines in systems) < tuned - 5
