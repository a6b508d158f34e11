"""Python as it is on macOS and on Windows."""

import os
import subprocess
import sys

import pytest

from mtcore.io.writing import write_lines

pytestmark = pytest.mark.slow


def with_module(folder, name, code):
    write_lines(folder / "site" / f"{name}.py", [code])
    return os.environ | {"PYTHONPATH": str(folder / "site")}


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_the_demo_runs_however_processes_start(run, tmp_path, method):
    code = f"import multiprocessing; multiprocessing.set_start_method({method!r}, force=True)"
    options = dict(cwd=tmp_path, env=with_module(tmp_path, "sitecustomize", code))
    command = "luigi --module pipeline FullExperiment --systems original-msd --metric bleu"
    command += " --tuning-iterations 1 --pop-limit 20 --final-training false"
    done = run(*command.split(), **options)
    assert "Report:" in done.stdout and "Tuning, iteration 1" in done.stderr
    train = next(tmp_path.glob("work/demo*")) / "train"
    failed = run(*command.split(), "--held-out", 9999, "--train", train, status=1, **options)
    assert "Error: Cannot hold out 9999" in failed.stderr


def test_nothing_that_only_unix_has_is_needed_at_the_start():
    code = """import os, sys
sys.modules["resource"] = None
del os.sysconf, os.sched_getaffinity
import pipeline
from lopside import *
from pipeline.experiments.luigi_setup import configure_luigi
configure_luigi()
print(pipeline.FullExperiment.__name__)"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "FullExperiment\n"


def test_doctor_reports_a_library_that_does_not_load(run, tmp_path):
    environment = with_module(tmp_path, "spacy", "raise ImportError('no such symbol')")
    (row,) = (
        s
        for s in run("lopside", "doctor", env=environment, status=1).stdout.split("\n")
        if "spaCy" in s
    )
    assert "broken" in row and "no such symbol" in row
