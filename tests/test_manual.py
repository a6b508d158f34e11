"""Run the `sh` and `python` blocks of each page, in a folder with the files that they name."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import lopside
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from pipeline import FullExperiment, RescoreNbest, WordOrderingExperiment
from tests.helpers import flawed_lists

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
SMALL = "model_width = 8\nmodel_passes = 1\ntrials = 100\n"
QUICK = f"""[core]\nworkers = 1\n[worker]\nforce_multiprocessing = false
[FullExperiment]\n{SMALL}systems = reordered-msd\nfinal_training = false
little_data = false\ntuning_iterations = 1\nnbest = 5\npop_limit = 20
[RescoreNbest]\n{SMALL}rescore_samples = 2
[WordOrderingExperiment]\n{SMALL}mix_trials = 1
"""


@pytest.fixture
def folder(files, tmp_path):
    for split, rows in {
        "train": slice(150),
        "dev": slice(150, 170),
        "test": slice(170, 180),
    }.items():
        for suffix in ("de", "links", "en"):
            lines = read_lines(files / f"train.{suffix}")[rows]
            for place in (tmp_path, tmp_path / "corpus"):
                write_lines(place / f"{split}.{suffix}", lines)
        write_lines(tmp_path / f"{split}.nbest", flawed_lists(lines, gap=3))
    for name in (f"{system}.{run}" for system in ("base", "new") for run in (1, 2, 3)):
        write_lines(tmp_path / name, lines)
    (tmp_path / "matrix.txt").write_text("2\n0 1\n2 0\n")
    (tmp_path / "quick.cfg").write_text(QUICK)
    return tmp_path


def bleu_of(name, folder):
    """That of an output, or of the first hypotheses of some lists."""
    lines = lopside.rerank(folder / name) if ".nbest" in name else read_lines(folder / name)
    return lopside.compare(read_lines(folder / "test.en"), {name: lines})[0]["bleu"]["score"]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
@pytest.mark.slow
def test_the_examples_run(page, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "LUIGI_CONFIG_PATH": "quick.cfg"}
    for language, code in BLOCK.findall(page.read_text()):
        shell = ["bash", "-eo", "pipefail"] if language == "sh" else [sys.executable]
        done = subprocess.run(
            [*shell, "-c", code], cwd=folder, env=environment, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()
        if "lopside nbest" in code and "> test.out" in code:
            assert bleu_of("test.out", folder) > bleu_of("test.nbest", folder) + 5


@pytest.mark.parametrize("task", [FullExperiment, RescoreNbest, WordOrderingExperiment])
def test_the_manual_names_every_option(task):
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in task.get_param_names() if f"`{name}`" not in manual] == []
