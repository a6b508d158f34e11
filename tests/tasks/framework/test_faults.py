"""Kills, full disks, hangs and clusters: each must end in the figures of an undisturbed run."""

import json
import os
import pty
import resource
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pytest

from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines

KILLED_EXPERIMENTS, KILLS_OF_EACH = int(os.environ.get("LOPSIDE_KILLED_EXPERIMENTS", 1)), 3
COMMAND = [sys.executable, "-m", "luigi", "--module", "pipeline", "FullExperiment"]
CONFIG = """[FullExperiment]
train = train
held_out = 30
aligner = builtin
systems = rescored
threads = 1
pop_limit = 50
tuning_iterations = 1
nbest = 10
trials = 100
rescore_nbest = 5
rescore_top = 0
rescore_bag = hypothesis
rescore_samples = 2
rescore_models = bag2seq
model_width = 8
model_passes = 2
"""
CLUSTER = "[scheduler]\nretry_delay = 1\nworker_disconnect_delay = 10\nprune_on_get_work = true\n"

pytestmark = pytest.mark.slow


def set_up(folder, files):
    for side in ("de", "en"):
        write_lines(folder / f"train.{side}", read_lines(files / f"train.{side}")[:500])
    (folder / "luigi.cfg").write_text(CONFIG)
    return folder


def figures(folder):
    results = json.loads((folder / "work/results.json").read_text())
    return {key: results[key] for key in ("systems", "ablation", "reordering", "perplexities")}


def wait_until(condition):
    deadline = time.monotonic() + 600
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def processes_in(folder):
    def is_there(link):
        with suppress(OSError):
            return link.readlink().is_relative_to(folder)

    return [link.parent.name for link in Path("/proc").glob("[0-9]*/cwd") if is_there(link)]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, files):
    """The folder of a run by a single worker."""
    folder = set_up(tmp_path_factory.mktemp("undisturbed"), files)
    subprocess.run([*COMMAND, "--workers", "1"], cwd=folder, check=True)
    return folder


@pytest.fixture
def start(tmp_path, files):
    """Start a process in a new experiment's folder. It ends with the test."""
    set_up(tmp_path, files)
    with ExitStack() as stack:

        def start(*arguments, command=COMMAND, **options):
            log = tmp_path / f"{len(list(tmp_path.glob('*.log')))}.log"
            options = {"cwd": tmp_path, "stderr": stack.enter_context(log.open("w"))} | options
            process = stack.enter_context(subprocess.Popen([*command, *arguments], **options))
            stack.callback(process.kill)
            process.log = log
            return process

        yield start


@pytest.fixture
def hanging_aligner(tmp_path, monkeypatch):
    program = tmp_path / "fast_align"
    program.write_text('#!/bin/sh\nsleep 300 &\ntouch "$0.started"\nwait\n')
    program.chmod(0o755)
    monkeypatch.setenv("FAST_ALIGN", str(program))
    return "--aligner", "fast_align", "--systems", "original-msd"


@pytest.mark.parametrize("seed", range(KILLED_EXPERIMENTS))
def test_reruns_after_kills_at_random_moments(undisturbed, start, tmp_path, seed):
    random, total = np.random.default_rng(seed), len(list(undisturbed.glob("work/stages/*")))
    for count in sorted(random.choice(total - 4, KILLS_OF_EACH, replace=False)):
        process = start("--workers", "2")
        wait_until(lambda: "..." in process.log.read_text() or process.poll() is not None)  # noqa: B023
        wait_until(lambda: len(list(tmp_path.glob("work/stages/[A-Z]*"))) >= count)  # noqa: B023
        time.sleep(random.uniform(0, 0.5))
        process.kill()
        process.wait()
    assert start("--workers", "2").wait() == 0
    assert figures(tmp_path) == figures(undisturbed)
    assert not list(tmp_path.glob("work/stages/.*"))


def test_a_run_goes_on_after_the_machine_has_slept(start):
    code = """
import itertools, types, luigi.cmdline, luigi.scheduler
luigi.scheduler.time = types.SimpleNamespace(time=itertools.count(step=3600).__next__)
luigi.cmdline.luigi_run()
"""
    command = [sys.executable, "-c", code, *COMMAND[3:]]
    assert start("--systems", "original-msd", command=command).wait() == 0


def test_a_full_disk_and_then_two_runs_at_once(undisturbed, start, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    full = start(preexec_fn=small_disk, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"})
    assert full.wait() == 1
    assert "Check the path and the free space" in full.log.read_text()
    assert "Traceback" not in full.log.read_text()
    runs = [start("--workers", "1") for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert figures(tmp_path) == figures(undisturbed)
    built = [
        line.split()[1] for run in (full, *runs) for line in read_lines(run.log) if " took " in line
    ]
    assert sorted(built) == sorted(path.name for path in undisturbed.glob("work/stages/*"))


def test_three_workers_of_luigid_survive_the_death_of_one_mid_shard(undisturbed, start, tmp_path):
    (tmp_path / "luigi.cfg").write_text(CONFIG + CLUSTER)
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = str(spare.getsockname()[1])
    luigid = [Path(sys.executable).with_name("luigid"), "--state-path", "state"]
    scheduler = start("--address", "127.0.0.1", "--port", port, command=luigid)
    wait_until(lambda: "Scheduler starting up" in scheduler.log.read_text())
    options = "--scheduler-host", "127.0.0.1", "--scheduler-port", port, "--shards", "3"
    workers = [start(*options, "--workers", "1", process_group=0) for _ in range(3)]

    def caught_in_a_shard():
        for worker in workers:
            last = ["", *worker.log.read_text().splitlines()][-1]
            if " Shard-" in last and " ... " in last:
                os.killpg(worker.pid, signal.SIGSTOP)
                if list(tmp_path.glob(f"work/stages/.*.{last.split()[1]}")):
                    return worker
                os.killpg(worker.pid, signal.SIGCONT)

    victim = wait_until(caught_in_a_shard)
    os.killpg(victim.pid, signal.SIGKILL)
    assert [worker.wait(600) for worker in workers if worker is not victim] == [0, 0]
    assert figures(tmp_path) == figures(undisturbed)
    assert "/api/set_task_status_message" in scheduler.log.read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_no_process_outlives_a_killed_run(start, hanging_aligner, tmp_path):
    process = start(*hanging_aligner)
    wait_until((tmp_path / "fast_align.started").exists)
    assert len(processes_in(tmp_path)) >= 4
    process.kill()
    wait_until(lambda: not processes_in(tmp_path))


def test_a_tool_that_hangs_is_stopped_at_the_timeout(start, hanging_aligner, undisturbed, tmp_path):
    process = start(*hanging_aligner, "--worker-timeout", "4")
    assert process.wait(200) == 1
    assert "timed out" in process.log.read_text()
    assert not list(tmp_path.glob("work/stages/Align*"))


def test_clean_removes_only_what_no_result_uses(undisturbed, lopside, run, tmp_path):
    shutil.copytree(undisturbed, tmp_path, dirs_exist_ok=True)
    shutil.copy(tmp_path / "work/results.json", tmp_path / "work/results-first.json")
    before = set(tmp_path.glob("work/stages/*"))
    run("luigi", *COMMAND[3:], "--systems", "original-msd", cwd=tmp_path)
    assert lopside("clean work") == ""
    (tmp_path / "work/results-first.json").unlink()
    assert "TrainReorderer" in lopside("clean work")
    assert before < set(tmp_path.glob("work/stages/*"))
    lopside("clean work --delete")
    used = json.loads((tmp_path / "work/results.json").read_text())["stages"]
    assert {path.name for path in tmp_path.glob("work/stages/*")} == {one["name"] for one in used}
    assert "no readable results.json" in lopside("clean . --delete", status=1)


def test_a_terminal_shows_one_changing_line(undisturbed, tmp_path):
    shutil.copytree(undisturbed, tmp_path, dirs_exist_ok=True)
    screen, terminal = pty.openpty()
    options = {"cwd": tmp_path, "stderr": terminal, "env": os.environ | {"TERM": "xterm"}}
    subprocess.run([*COMMAND, "--trials", "99"], check=True, **options)
    shown = os.read(screen, 1 << 16).decode()
    assert " stages " in shown
    assert "\n" not in shown
