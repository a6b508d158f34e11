"""The manual's Slurm script, word for word, with stand-ins for `srun` and `hostname`."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from tasks.stages.corpus import Prepare

ROOT = Path(__file__).parents[3]
RECIPE = re.search(r"(?s)```bash\n(.*?)```", (ROOT / "docs/clusters.md").read_text())[1]
SRUN = """#!/bin/bash
[ "$1" = --cpus-per-task=16 ] || exit 9
shift
"$@" $MORE & "$@" $MORE && wait $! || { wait; exit 1; }
[ -z "$AGAIN" ] || { cp dev.en test.en; cp dev.de test.de; "$@" $MORE; }
"""
CONFIG = """[scheduler]\nretry_delay = 0.2\nprune_on_get_work = true
[worker]\nwait_interval = 0.1\nwait_jitter = 0.1
[FullExperiment]\nsystems = original-msd\ntuning_iterations = 1
final_training = true\nnbest = 3\npop_limit = 10\ntrials = 10
"""

pytestmark = pytest.mark.slow


@pytest.fixture
def job(files, tmp_path):
    programs = {
        "srun": SRUN,
        "hostname": "#!/bin/sh\necho 127.0.0.1",
        "failing": "#!/bin/sh\nexit 3",
    }
    for name, text in programs.items():
        write_lines(tmp_path / "bin" / name, [text])
        (tmp_path / "bin" / name).chmod(0o755)
    (tmp_path / "cluster.cfg").write_text(CONFIG)
    for side in ("de", "en"):
        lines = read_lines(files / f"train.{side}")
        for split, rows in {
            "train": slice(100),
            "dev": slice(100, 105),
            "test": slice(105, 110),
        }.items():
            write_lines(tmp_path / f"{split}.{side}", lines[rows])

    def job(**variables):
        with socket.create_server(("127.0.0.1", 0)) as spare:
            variables["LUIGI_PORT"] = str(spare.getsockname()[1])
        path = [tmp_path / "bin", Path(sys.executable).parent, os.environ["PATH"]]
        variables |= {"PATH": ":".join(map(str, path)), "SLURM_CPUS_PER_TASK": "16"}
        options = {"cwd": tmp_path, "env": os.environ | variables, "timeout": 400}
        return subprocess.run(["bash", "-c", RECIPE], capture_output=True, text=True, **options)

    return job


def test_a_wrong_path_ends_the_job_with_its_cause(job, tmp_path):
    (tmp_path / "dev.de").unlink()
    done = job()
    assert (done.returncode, "no file dev.de" in done.stderr) == (1, True)


def test_a_stage_that_was_given_up_runs_in_the_next_job_as_does_a_changed_corpus(job, tmp_path):
    options = {"MORE": "--aligner fast_align", "FAST_ALIGN": str(tmp_path / "bin/failing")}
    done = job(**options)
    assert (done.returncode, done.stderr.count("exited with status 3")) == (1, 3)
    assert (tmp_path / "luigid.state").exists()
    (tmp_path / "bin/failing").write_text("#!/bin/sh\nsed 's/.*/0-0/' \"$2\"")
    done = job(**options, AGAIN="yes")
    assert done.returncode == 0, re.sub(".* /api/.*\n", "", done.stderr)[-3000:]
    inputs = json.loads((tmp_path / "work/results.json").read_text())["inputs"]
    assert inputs["test.en"] == inputs["dev.en"]


def test_failures_add_up_however_slowly_they_come():
    assert Prepare.retry_count == 3
    assert Prepare.disable_window > 365 * 24 * 3600
