import gzip
import shutil
from dataclasses import replace

import numpy as np
import pytest

from mtcore.engine import engine_protocol as engine
from mtcore.engine.builtin_engine import BuiltinEngine
from mtcore.engine.decoder.decoder import Decoder
from mtcore.formats.moses_ini import REORDERING, START_WEIGHTS, System
from mtcore.io.binary_copy import BinaryCopy
from mtcore.variants import Job


@pytest.fixture
def system(files, tmp_path):
    corpus = engine.AlignedFiles(*(files / f"train.{end}" for end in ("de", "en", "links")))
    BuiltinEngine().train_tables(corpus, True, Job(tmp_path, memory_mb=16))
    BuiltinEngine().train_language_model(corpus.target, 4, Job(tmp_path, memory_mb=8))
    names = engine.PHRASE_TABLE, engine.LANGUAGE_MODEL, engine.REORDERING_TABLE
    return System(*(tmp_path / name for name in names), START_WEIGHTS, pop_limit=50)


def translate(system, sentences):
    return [best for (best,) in Decoder(system, sentences).nbest()]


@pytest.mark.parametrize("msd", [True, False])
def test_the_copies_translate_as_the_text_files_do(system, corpus, tmp_path, msd):
    if not msd:
        weights = {name: row for name, row in START_WEIGHTS.items() if name != REORDERING}
        system = replace(system, reordering_table=None, weights=weights)
    sentences = [[*words[::-1], "Ω"] for words in corpus[0][:10]] + corpus[0][:30]
    assert BinaryCopy.find(system.phrase_table) and BinaryCopy.find(system.language_model)
    fast = translate(system, sentences)
    for copy in tmp_path.glob("*.bin"):
        shutil.rmtree(copy)
    for ours, plain in zip(fast, translate(system, sentences), strict=True):
        assert ours.tokens == plain.tokens
        for name, values in plain.features.items():
            np.testing.assert_allclose(ours.features[name], values, atol=2e-3)
    assert translate(system, []) == []


def test_an_edited_table_is_read_and_its_copy_is_not(system):
    system.phrase_table.write_bytes(gzip.compress(b"der ||| edited ||| 1 1 1 1\n"))
    assert translate(system, [["der"]])[0].tokens == ["edited"]


def test_a_cut_copy_is_passed_over(system, corpus, tmp_path):
    before = translate(system, corpus[0][:3])
    (tmp_path / "phrase-table.gz.bin" / "entries").write_bytes(b"cut")
    assert [one.tokens for one in translate(system, corpus[0][:3])] == [b.tokens for b in before]


def test_a_copy_does_not_stand_for_another_reordering_table(system, tmp_path):
    other = shutil.copy(system.reordering_table, tmp_path / "other.gz")
    assert BinaryCopy.find(system.phrase_table, system.reordering_table)
    assert not BinaryCopy.find(system.phrase_table, other)
