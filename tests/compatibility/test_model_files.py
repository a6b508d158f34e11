"""What a release stored must keep opening, and keep giving the same results.

Commit b0ffb0c wrote `format_1`, and commit 3b85832 wrote `format_2`, from the demo grammar. Never
replace these files: add those of a later version.
"""

import json
import tarfile
from pathlib import Path

import pytest

import lopside
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines

HERE = Path(__file__).parent
RECORDED = {
    version: json.loads((HERE / version / "models/recorded.json").read_text())
    for version in ("format_1", "format_2")
}
SECOND = RECORDED["format_2"]


def stored(key):
    return [(version, name) for version, record in RECORDED.items() for name in record[key]]


@pytest.fixture
def experiment(tmp_path):
    """A raw corpus, its `work`, the exports `plain` and `rescored`, n-best lists and `weights`."""
    with tarfile.open(HERE / "format_2/experiment.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.mark.parametrize(("version", "name"), stored("reordered"))
def test_a_saved_reorderer_gives_its_recorded_orders(version, name):
    model, record = lopside.Reorderer.load(HERE / version / f"models/{name}.lop"), RECORDED[version]
    assert model.reorder(record["german"]) == record["reordered"][name] != record["german"]


@pytest.mark.parametrize(("version", "name"), stored("scores"))
def test_a_saved_word_model_gives_its_recorded_scores(version, name):
    model, record = (
        lopside.load_word_model(HERE / version / f"models/{name}.lop"),
        RECORDED[version],
    )
    english, german = ([line.split() for line in record[side]] for side in ("english", "german"))
    assert model.score(english, german) == pytest.approx(record["scores"][name], abs=1e-2)
    if model.traits.goes_left_to_right:
        (ordered,) = lopside.order(record["english"][:1], [model], source=record["german"][:1])
        assert sorted(ordered.split()) == sorted(english[0])


def test_a_saved_aligner_gives_its_recorded_links(lopside, tmp_path):
    write_lines(tmp_path / "de", SECOND["german"])
    write_lines(tmp_path / "en", SECOND["english"])
    printed = lopside(f"align de en --model {HERE}/format_2/models/aligner.lop")
    assert printed.splitlines() == SECOND["links"]


def test_saved_weights_make_their_recorded_choices(lopside, experiment):
    printed = lopside("nbest rerank --weights weights --tokenize en -i test.nbest")
    assert printed.splitlines() == SECOND["reranked"]


@pytest.mark.parametrize("name", SECOND["translations"])
def test_an_exported_system_gives_its_recorded_lines(experiment, name):
    translations = lopside.Translator(experiment / name).translate(
        read_lines(experiment / "test.de")
    )
    assert translations == SECOND["translations"][name]


def test_a_work_directory_still_exports_and_compares(lopside, experiment):
    lopside("export work --system rescored -o again")
    printed = lopside("translate --system again -i test.de")
    assert printed.splitlines() == SECOND["translations"]["rescored"]
    (row,) = json.loads(lopside("runs work --system original-msd --json"))["experiments"]
    recorded = json.loads((experiment / "work/results.json").read_text())["systems"][0]
    assert row["bleu"]["score"] == pytest.approx(recorded["bleu"]["score"])
