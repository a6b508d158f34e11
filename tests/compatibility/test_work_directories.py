"""The work directories of every release open, compare and clean, and those of format 2 export."""

import json
import shutil

import pytest

from lopside import Translator
from mtcore.io.reading import read_lines
from tests.helpers import unpack_experiment


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def results_in(folder):
    return json.loads((folder / "work/results.json").read_text())


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_work_directory_compares_and_cleans(lopside, tmp_path, version):
    unpack_experiment(tmp_path, version)
    before = files_in(tmp_path / "work/stages")
    (tmp_path / "work/stages/Tune-0123456789ab").mkdir()
    assert "Tune-0123456789ab" in lopside("clean work --delete")
    assert files_in(tmp_path / "work/stages") == before
    assert not (tmp_path / "work/stages/Tune-0123456789ab").exists()
    (row,) = json.loads(lopside("runs work --system original-msd --json"))["experiments"]
    assert row["bleu"]["score"] == pytest.approx(
        results_in(tmp_path)["systems"][0]["bleu"]["score"]
    )


@pytest.mark.slow
def test_an_experiment_runs_in_an_old_work_directory_and_spares_its_stages(lopside, run, tmp_path):
    unpack_experiment(tmp_path)
    before = files_in(tmp_path / "work/stages")
    shutil.copy(tmp_path / "work/results.json", tmp_path / "work/results-old.json")
    assert "command again" in lopside("export work -o system", status=1)
    run(
        "luigi", "--module", "pipeline", "FullExperiment", "--systems", "original-msd", cwd=tmp_path
    )
    lopside("export work -o system")
    results = results_in(tmp_path)
    source = read_lines(tmp_path / f"{results['settings']['test']}.de")
    scored = read_lines(tmp_path / "work" / results["systems"][-1]["translations"][0])
    assert Translator(tmp_path / "system").translate(source) == scored
    lopside("clean work --delete")
    assert before.items() <= files_in(tmp_path / "work/stages").items()
