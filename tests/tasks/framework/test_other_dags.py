"""Lopside's tasks as requirements in a user's own Luigi module."""

import os
import subprocess
import sys

import pytest

MODULE = """
import luigi
from pipeline import FullExperiment, ReorderCorpus

class Paper(luigi.WrapperTask):
    def requires(self):
        return FullExperiment(train="absent")

class Reordered(luigi.WrapperTask):
    def requires(self):
        return ReorderCorpus("absent.lop", "absent.de", "out")

class Unrelated(luigi.Task):
    def run(self):
        raise OSError("the user's own")
"""


def run_luigi(folder, module, *arguments, text=MODULE):
    (folder / f"{module}.py").write_text(text)
    command = [sys.executable, "-m", "luigi", "--module", module, *arguments, "--local-scheduler"]
    environment = os.environ | {"PYTHONPATH": str(folder)}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("arguments", ["Paper", "Paper --workers 2", "Reordered"])
def test_a_missing_file_is_one_error_and_a_failure(tmp_path, arguments):
    done = run_luigi(tmp_path, "mine", *arguments.split())
    assert (done.returncode, done.stderr.count("Error: ")) == (1, 1)
    assert "Traceback" not in done.stderr


def test_importing_changes_nothing_for_other_tasks(tmp_path):
    plain = MODULE.replace("from pipeline", "# from pipeline")
    runs = [run_luigi(tmp_path, "mine", "Unrelated", text=text) for text in (MODULE, plain)]
    ours, theirs = ((done.returncode, len(done.stderr.splitlines())) for done in runs)
    assert ours == theirs
    assert "Traceback" in runs[0].stderr


def test_a_module_that_hides_one_of_ours_is_named(tmp_path):
    done = run_luigi(tmp_path, "tasks", "Paper")
    assert done.stderr == f"{tmp_path}/tasks.py hides Lopside's package `tasks`, so rename it.\n"
