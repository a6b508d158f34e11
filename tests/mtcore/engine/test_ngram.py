import math

import numpy as np
import pytest

from mtcore.engine.builtin_engine import BuiltinEngine
from mtcore.engine.ngram.arpa import load_arpa, write_arpa
from mtcore.engine.ngram.kneser_ney import estimate
from mtcore.errors import LopsideError
from mtcore.io.reading import read_lines
from mtcore.text.tokens import read_sentences
from mtcore.variants import Job

PRUNED = """\\data\\
ngram 1=4
ngram 2=1
ngram 3=1

\\1-grams:
-inf <s> -0.5
-1 </s>
-0.7 well-informed -0.2
-0.9 b -0.1

\\2-grams:
-0.3 <s> b -0.4

\\3-grams:
-0.05 well-informed b b

\\end\\
"""


def plain_table(path):
    table, order = {}, 0
    for fields in map(str.split, read_lines(path)):
        if len(fields) == 1 and fields[0].endswith("-grams:"):
            order = int(fields[0][1])
        elif order and len(fields) > order:
            backoff = fields[order + 1 :] or [0]
            table[tuple(fields[1 : order + 1])] = float(fields[0]), float(backoff[0])
    return table, order


def plain_score(table, history, word):
    if (*history, word) in table or not history:
        return table.get((*history, word), (-100, 0))[0]
    return table.get(history, (0, 0))[1] + plain_score(table, history[1:], word)


def assert_scores_as_plain_backoff(path, sentences):
    (table, order), model = plain_table(path), load_arpa(path)
    expected = []
    for sentence in sentences:
        words = ("<s>", *(word if (word,) in table else "<unk>" for word in sentence), "</s>")
        steps = range(1, len(words))
        expected.append(
            sum(plain_score(table, words[max(0, k - order + 1) : k], words[k]) for k in steps)
        )
    scores = model.score(model.vocabulary.encode(sentences)) / math.log(10)
    assert scores == pytest.approx(expected, abs=1e-3)


def test_estimates_equal_lmplz(reference, tmp_path):
    write_arpa(tmp_path / "lm", *estimate(read_sentences(reference / "train.en")))
    (ours, _), (theirs, _) = plain_table(tmp_path / "lm"), plain_table(reference / "lm.arpa.gz")
    assert ours.keys() == theirs.keys()
    assert np.abs(np.array([theirs[key] for key in ours]) - list(ours.values())).max() < 1e-4


@pytest.mark.parametrize("size", [1, 300])
def test_probabilities_sum_to_one_even_for_a_tiny_corpus(corpus, tmp_path, caplog, size):
    vocabulary, orders = estimate(corpus[1][:size], 3)
    write_arpa(tmp_path / "lm.gz", vocabulary, orders)
    table, _ = plain_table(tmp_path / "lm.gz")
    for history in [(), ("<s>",), tuple(corpus[1][0][:2]), ("unseen", "the")]:
        words = (word for word in vocabulary.words if word != "<s>")
        assert sum(10 ** plain_score(table, history, word) for word in words) == pytest.approx(
            1, abs=1e-5
        )
    assert size > 1 or "Too little text" in caplog.text
    assert_scores_as_plain_backoff(tmp_path / "lm.gz", corpus[1][250:350])


def test_other_toolkits_files_score_as_plain_backoff(recorded, random):
    paths = sorted(recorded.glob("arpa/*.arpa*"))
    assert len(paths) == 3
    for path in paths:
        ngrams = list(plain_table(path)[0])
        picks = random.integers(len(ngrams), size=(200, 3))
        words = ([word for k in row for word in ngrams[k] if "<" not in word] for row in picks)
        assert_scores_as_plain_backoff(path, [[*row, "never-seen"] for row in words])


def test_a_pruned_model_may_lack_prefixes(tmp_path, random):
    (tmp_path / "lm").write_text(PRUNED)
    sentences = random.choice(["well-informed", "b", "other"], (100, 4), p=[0.4, 0.5, 0.1])
    assert_scores_as_plain_backoff(tmp_path / "lm", sentences.tolist())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\end\\", "", "cut short"),
        ("-0.3 <s> b", "-0.3 <s> c", "line 13"),
        ("-0.9 b", "x b", "line 10"),
        ("ngram 2=1", "ngram 2=2", "declares 2 2-grams"),
        ("\\data\\", "mmap lm http", "KenLM binary"),
    ],
)
def test_a_bad_arpa_file_is_refused(tmp_path, old, new, message):
    (tmp_path / "lm").write_text(PRUNED.replace(old, new))
    with pytest.raises(LopsideError, match=message):
        load_arpa(tmp_path / "lm")


def test_a_memory_budget_changes_only_the_order_of_the_lines(files, tmp_path):
    models = []
    for megabytes in (1, 2048):
        BuiltinEngine().train_language_model(files / "train.en", 5, Job(tmp_path, 1, megabytes))
        models.append(read_lines(tmp_path / "lm.arpa.gz"))
        copies = ["lm.arpa.gz.lop"] * (megabytes > 1)
        assert sorted(file.name for file in tmp_path.iterdir()) == ["lm.arpa.gz", *copies]
    assert models[0] != models[1]
    assert sorted(models[0]) == sorted(models[1])
