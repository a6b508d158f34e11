import gzip
import math
from dataclasses import replace

import numpy as np
import pytest

from mtcore.engine import engine_protocol as engine
from mtcore.engine.builtin_engine import BuiltinEngine
from mtcore.engine.decoder.decoder import Decoder
from mtcore.engine.decoder.decoder_models import open_table
from mtcore.engine.ngram.automaton import NgramModel, Ngrams
from mtcore.engine.ngram.binary_model import packed, unpacked
from mtcore.engine.ngram.kneser_ney import KneserNey
from mtcore.engine.phrases import train_tables
from mtcore.engine.phrases.binary_table import BinaryTable
from mtcore.engine.phrases.pruning import log_p_value
from mtcore.formats.moses_ini import REORDERING, START_WEIGHTS, System
from mtcore.io.reading import read_lines
from mtcore.kernels.arrays import Ragged
from mtcore.variants import Job


@pytest.fixture
def system(files, tmp_path):
    corpus = engine.AlignedFiles(*(files / f"train.{end}" for end in ("de", "en", "links")))
    BuiltinEngine().train_tables(corpus, True, Job(tmp_path, memory_mb=16))
    BuiltinEngine().train_language_model(corpus.target, 4, Job(tmp_path, memory_mb=16))
    names = engine.PHRASE_TABLE, engine.LANGUAGE_MODEL, engine.REORDERING_TABLE
    return System(*(tmp_path / name for name in names), START_WEIGHTS, pop_limit=50)


def translate(system, sentences):
    return [best for (best,) in Decoder(system, sentences).nbest()]


def has_copy(system):
    return isinstance(open_table(system), BinaryTable)


@pytest.mark.parametrize("msd", [True, False])
def test_the_copies_translate_as_the_text_files_do(system, corpus, tmp_path, msd):
    if not msd:
        weights = {name: row for name, row in START_WEIGHTS.items() if name != REORDERING}
        system = replace(system, reordering_table=None, weights=weights)
    sentences = [[*words[::-1], "Ω"] for words in corpus[0][:10]] + corpus[0][:30]
    fast = translate(system, sentences)
    copies = list(tmp_path.glob("*.lop"))
    assert has_copy(system) and len(copies) == 2
    for copy in copies:
        copy.unlink()
    for ours, plain in zip(fast, translate(system, sentences), strict=True):
        assert ours.tokens == plain.tokens
        for name, values in plain.features.items():
            np.testing.assert_allclose(ours.features[name], values, atol=2e-3)
    assert translate(system, []) == []


def test_an_edited_table_of_the_same_size_is_read_and_its_copy_is_not(system):
    edited = gzip.compress(b"der ||| edited ||| 1 1 1 1\n")
    system.phrase_table.write_bytes(edited.ljust(system.phrase_table.stat().st_size, b"\0"))
    assert translate(system, [["der"]])[0].tokens == ["edited"]


def test_a_cut_copy_is_passed_over(system, corpus, tmp_path):
    before = translate(system, corpus[0][:3])
    copy = tmp_path / "phrase-table.gz.lop"
    copy.write_bytes(copy.read_bytes()[:-9])
    assert [one.tokens for one in translate(system, corpus[0][:3])] == [b.tokens for b in before]


def test_a_copy_does_not_stand_for_another_reordering_table(system, tmp_path):
    assert not has_copy(replace(system, reordering_table=system.language_model))


def test_a_pruned_language_model_sums_to_1_and_packs_without_loss(corpus, tmp_path):
    pruned, whole = (KneserNey(corpus[1][:300], 4, Job(tmp_path), k) for k in (3, None))
    assert pruned.sizes[:2] == whole.sizes[:2] and pruned.sizes[3] < whole.sizes[3] / 2
    pruned = KneserNey(corpus[1][:300], 4, Job(tmp_path), 3)
    model = NgramModel.build(
        pruned.vocabulary, [Ngrams.join(pruned.ngrams(n)) for n in range(1, 5)]
    )
    for words in corpus[1][290:310]:
        history = model.vocabulary.ids(words[:3]).tolist()
        rows = [history, *([*history, k] for k in range(len(model.vocabulary)) if k != 1)]
        start, *scores = model.score(Ragged.from_rows(rows), edges=False)
        assert np.exp(scores - start).sum() == pytest.approx(1, abs=1e-4)
    sentences = model.vocabulary.encode(corpus[1])
    assert (unpacked(packed(model)).score(sentences) == model.score(sentences)).all()


@pytest.mark.parametrize("counts", [(1, 1, 1, 50), (2, 5, 9, 50), (3, 20, 14, 60), (4, 4, 30, 900)])
def test_significance_is_fishers_exact_test(counts):
    both, source, target, total = counts
    ways = (
        math.comb(source, k) * math.comb(total - source, target - k)
        for k in range(both, min(source, target) + 1)
    )
    assert math.exp(log_p_value(*counts)) == pytest.approx(sum(ways) / math.comb(total, target))


def test_pruning_drops_long_singletons_and_changed_numbers(monkeypatch, tmp_path):
    monkeypatch.setattr(train_tables, "LARGE_CORPUS", 0)
    pairs = [("a b c", "A B C")] * 3 + [("d e f", "D E F"), ("x 1999 y", "X 2000 Y")]
    pairs += [(f"p{k} q r", f"P{k} Q R") for k in range(40)]
    source, target = ([line.split() for line in side] for side in zip(*pairs, strict=True))
    links = Ragged.from_lengths(np.array([[0, 0], [1, 1], [2, 2]] * 45, np.int32), [3] * 45)
    train_tables.train_tables(source, target, links, tmp_path / "table.gz", None, prune=True)
    kept = {line.partition(" |||")[0] for line in read_lines(tmp_path / "table.gz")}
    assert {"a b c", "d", "d e", "x"} <= kept and not {"d e f", "1999", "x 1999"} & kept
