"""The manual's toy aligner: one new file and one line, in a copy of the package."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines

ROOT = Path(__file__).parents[1]
FILE, LINE = re.findall(r"(?s)```py\n(.*?)```", (ROOT / "docs/extending.md").read_text())
SOURCE = [f"a{k % 7} b{k % 5} c{k} d" for k in range(60)]
SHIFTED = "0-1 1-2 2-3 3-0"


@pytest.fixture
def extended(run, tmp_path):
    aligners = shutil.copytree(ROOT / "third_party", tmp_path / "copy/third_party") / "aligners"
    (aligners / "shifted.py").write_text(FILE)
    table = aligners / "aligner_table.py"
    table.write_text(table.read_text().replace("\n}\n", f"\n{LINE}}}\n"))
    for language in ("de", "en"):
        write_lines(tmp_path / f"train.{language}", SOURCE)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "copy")}
    return lambda *arguments: run(*arguments, cwd=tmp_path, env=environment).stdout


def test_the_toy_runs_from_the_command_and_is_in_the_configuration(extended, tmp_path):
    line = "lopside align train.de train.en --aligner shifted --shift 1"
    assert set(extended(*line.split()).splitlines()) == {SHIFTED}
    extended("lopside", "init", "train", "de", "en")
    assert "each link lands.\n# shift = 0" in (tmp_path / "luigi.cfg").read_text()


def test_the_toy_runs_from_python(extended):
    call = f"lopside.train_reorderer({SOURCE}, {SOURCE}, aligner='shifted', shift=1)"
    printed = extended("python", "-c", f"import lopside; print(*{call}.reorder(['a1 b1 c1 d']))")
    assert printed == "d a1 b1 c1\n"


@pytest.mark.slow
def test_the_toy_runs_from_luigi(extended, tmp_path):
    line = "luigi --module pipeline FullExperiment --aligner shifted --shift 1 --train train"
    extended(
        *f"{line} --held-out 5 --systems original-msd --tuning-iterations 1 --subwords 0".split()
    )
    assert set(read_lines(next(tmp_path.glob("work/stages/Align-*/train.links")))) == {SHIFTED}
    assert json.loads((tmp_path / "work/results.json").read_text())["settings"]["shift"] == 1
