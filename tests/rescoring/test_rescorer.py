import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import sacrebleu

from lopside import LopsideError, Rescorer, load_word_model
from mtcore.formats.nbest_files import read_nbest, write_nbest
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from rescoring.expansion.expander import Expander
from rescoring.expansion.settings import Expansion
from rescoring.lists.feature_matrix import Table
from rescoring.lists.list_batches import ListFiles
from rescoring.single_steps import expand
from tests.helpers import flawed_lists
from third_party.preparation import Hints

QUICK = dict(samples=2, beam=2)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, corpus, word_models):
    """Lists in which no hypothesis is right, their references, and a rescorer for them."""
    folder = tmp_path_factory.mktemp("rescorer")
    for split, rows in (("dev", slice(1500, 1540)), ("test", slice(1540, None))):
        write_lines(folder / f"{split}.de", map(" ".join, corpus[0][rows]))
        write_lines(folder / f"{split}.en", lines := list(map(" ".join, corpus[1][rows])))
        write_lines(folder / f"{split}.nbest", flawed_lists(lines))
    word_models("ngram").save(folder / "lm.arpa")
    fit(folder, [word_models("ngram")]).save(folder / "rescorer")
    return folder


def fit(folder, models, **options):
    return Rescorer.fit(folder / "dev.nbest", folder / "dev.en", models=models, **QUICK | options)


def bleu(folder, lines):
    return sacrebleu.corpus_bleu(lines, [read_lines(folder / "test.en")], tokenize="none").score


def test_fit_and_apply_improve_the_one_best_with_no_other_file(folder, lopside, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    lopside("nbest fit dev.en -i dev.nbest -m lm.arpa --samples 2 -o mine")
    for name in ("lm.arpa", "dev.nbest", "dev.en", "test.en"):
        (tmp_path / name).unlink()
    before = bleu(folder, lopside("nbest rerank -i test.nbest").splitlines())
    assert bleu(folder, lopside("nbest apply mine -i test.nbest").splitlines()) > before + 5


@pytest.mark.slow
@pytest.mark.parametrize("names", [[], ["ngram pieces", "bag2seq", "seq2seq"], ["pretrained"]])
def test_a_saved_rescorer_gives_the_fitted_ones_lines(folder, word_models, tmp_path, names):
    bag = "hypothesis" if "pretrained" in names else "both"
    fitted = fit(folder, list(map(word_models, names)), source=folder / "dev.de", bag=bag)
    fitted.save(tmp_path / "saved")
    lines = fitted.apply(folder / "test.nbest", source=folder / "test.de")
    loaded = Rescorer.load(tmp_path / "saved")
    assert loaded.apply(folder / "test.nbest", source=folder / "test.de", threads=2) == lines
    assert len(loaded.expander.models) == len(names) and len(lines) == 60


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("LM0=", "F0=", r"lacks LM0\[1\]"),
        ("LM0=", "LM0= 0", r"lacks LM0\[1\]"),
        ("LM0=", "TM0= 1 2 LM0=", r"has TM0\[2\]"),
    ],
)
def test_lists_with_other_features_are_refused(folder, tmp_path, old, new, message):
    write_lines(
        tmp_path / "other", (x.replace(old, new) for x in read_lines(folder / "test.nbest"))
    )
    with pytest.raises(LopsideError, match=f"other {message}.*fitted on lists with LM0"):
        Rescorer.load(folder / "rescorer").apply(tmp_path / "other")


def test_sparse_features_and_the_notation_change_no_line(folder, tmp_path):
    rescorer, lines = Rescorer.load(folder / "rescorer"), read_lines(folder / "test.nbest")
    write_lines(tmp_path / "sparse", (line.replace("LM0=", "wt_a= 1 LM0=") for line in lines))
    records = (
        dict(id=int(k), text=text, features={"LM0": float(lm.split()[1])}, score=float(total))
        for k, text, lm, total in (line.split("|||") for line in lines)
    )
    write_lines(tmp_path / "json", map(json.dumps, records))
    expected = rescorer.apply(folder / "test.nbest")
    assert rescorer.apply(tmp_path / "sparse") == rescorer.apply(tmp_path / "json") == expected


def test_apply_answers_before_it_has_read_all_the_lists(folder, tmp_path):
    references = read_lines(folder / "test.en") * 3
    write_lines(tmp_path / "lists", [*flawed_lists(references), "no list"])
    batches = Rescorer.load(folder / "rescorer").stream(tmp_path / "lists")
    assert len(next(batches)) == 100
    with pytest.raises(LopsideError, match="lists, line 541"):
        next(batches)


def test_a_users_own_model_is_not_saved_in_silence(folder, tmp_path):
    rescorer = Rescorer.load(folder / "rescorer")
    own = replace(rescorer, expander=replace(rescorer.expander, models=[object()]))
    with pytest.raises(LopsideError, match="cannot save your own model"):
        own.save(tmp_path / "own")
    assert not (tmp_path / "own").exists()


def test_a_feature_that_only_some_hypotheses_have_may_be_absent(folder, tmp_path):
    lines = read_lines(folder / "dev.nbest")
    marked = (line.replace("LM0= -2", "LM0= -2 Rare0= 1") for line in lines)
    write_lines(tmp_path / "dev.nbest", marked)
    shutil.copy(folder / "dev.en", tmp_path)
    rescorer = fit(tmp_path, [load_word_model(folder / "lm.arpa")])
    assert "Rare0" in rescorer.chooser.weights
    assert len(rescorer.apply(folder / "test.nbest")) == 60


def test_raw_lists_have_the_same_features_in_memory_and_from_a_file(folder, word_models, tmp_path):
    write_lines(tmp_path / "raw", flawed_lists(["Yesterday, the baker's letter came."]))
    expander, hints = Expander.of([word_models("ngram")], Expansion()), (Hints("en", True),) * 2
    lists = list(expand(ListFiles(tmp_path / "raw"), expander, hints))
    write_nbest(tmp_path / "expanded", lists)
    held, written = Table.of(lists), Table.of(read_nbest(tmp_path / "expanded"))
    assert held.texts == written.texts and len(held.texts) > 3
    np.testing.assert_equal(held.columns, written.columns)
