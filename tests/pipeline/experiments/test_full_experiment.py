import configparser
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from itertools import product
from pathlib import Path

import luigi
import pytest
from playwright.sync_api import sync_playwright

from mtcore.align.aligner_protocol import align
from mtcore.formats.links import read_links
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from mtcore.text.tokens import read_sentences
from pipeline import FullExperiment, ReorderCorpus
from reorder.link_quality import link_quality, parse_gold
from reorder.permutations import identity
from reorder.quality import order_quality
from reorder.reorderer import Reorderer
from tests.helpers import planned_stages
from third_party.aligners.neural import NeuralAligner

ROOT = Path(__file__).parents[3]
HOSTILE = "<script>alert(1)</script> ||| <s> [x] & &amp;"
CONFIG = """[FullExperiment]
train = train
dev = dev
test = test
work_dir = my wörk
final_training = false
tuning_iterations = 2
nbest = 20
rescore_nbest = 10
rescore_models = bag2seq,seq2seq
rescore_samples = 4
model_width = 16
model_passes = 2
"""

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("experiment")
    for side in ("de", "en"):
        lines = read_lines(files / f"train.{side}")
        write_lines(
            folder / f"train.{side}.gz",
            [*lines[:1000], f"{HOSTILE} .", "" if side == "de" else "x"],
        )
        write_lines(folder / f"dev.{side}", ["", *lines[1000:1060]])
        write_lines(folder / f"test.{side}", [HOSTILE, "", *lines[1100:1160]])
    (folder / "luigi.cfg").write_text(CONFIG)
    return folder


@pytest.fixture(scope="module")
def experiment(run, folder):
    def experiment(*arguments, cwd=folder, **options):
        done = run(
            "luigi", "--module", "pipeline", "FullExperiment", *arguments, cwd=cwd, **options
        )
        lines = (line.split() for line in done.stderr.splitlines() if " took " in line)
        done.stages = {words[1].split("-")[0] for words in lines}
        return done

    return experiment


@pytest.fixture(scope="module")
def results(experiment, folder):
    assert "reordered-msd" in experiment().stdout
    return json.loads((folder / "my wörk/results.json").read_text())


def test_reordering_helps_on_the_demo_grammar(results):
    systems = {system["name"]: system["bleu"] for system in results["systems"]}
    assert len(systems) == 6
    for name in ("reordered-distance", "reordered-msd", "rescored"):
        assert systems[name]["score"] > systems["original-msd"]["score"] + 5
        assert systems[name]["p"] < 0.05
    assert results["corpus"]["dropped"] == {"empty side": 1}


def test_the_ablation_says_what_the_lists_and_the_reordering_add(
    results, experiment, folder, tmp_path
):
    shutil.copytree(folder / "my wörk", work := tmp_path / "work")
    experiment("--systems", "original-rescored,rescored", "--work-dir", work)
    results = json.loads((work / "results.json").read_text())
    scores = {row["name"]: row["bleu"]["score"] for row in results["systems"]}
    assert results["ablation"][-2]["bleu"]["score"] == scores["rescored"]
    assert 0 < results["alone"]["bleu"]["score"] < scores["rescored"]
    gain = scores["rescored"] - scores["original-rescored"]
    assert f"After rescoring, reordering with pooling gains {gain:.2f}" in "\n".join(
        results["summary"]
    )
    table = (work / "tables/rescoring.md").read_text()
    assert "Chosen on dev" in table and "seq2seq alone" in table


def test_hostile_and_empty_lines_come_through_as_text(results, folder):
    for system in results["systems"]:
        lines = read_lines(folder / "my wörk" / system["translations"][0])
        assert (len(lines), sorted(lines[0].split()), lines[1]) == (
            62,
            sorted(HOSTILE.split()),  # beside tags, an escape stays one
            "",
        )
    report = (folder / "my wörk/report.html").read_text()
    assert "<script>alert" not in report


def test_results_record_the_inputs_versions_and_costs(results, folder):
    assert (
        results["inputs"]["dev.de"] == hashlib.sha256((folder / "dev.de").read_bytes()).hexdigest()
    )
    assert (results["versions"]["luigi"], results["settings"]["nbest"]) == (luigi.__version__, 20)
    assert min(stage["megabytes"] for stage in results["stages"]) > 20
    assert sum(stage["seconds"] for stage in results["stages"]) > 1


def test_the_report_says_which_systems_a_stage_serves(results, folder):
    page = (folder / "my wörk/report.html").read_text()
    served = set(re.findall(r"<tr><th>(\w+)-\w{12}</th>.*<td>(.*)</td></tr>", page))
    assert {("Prepare", "all"), ("Tune", "reordered-msd, rescored")} < served
    assert {systems for kind, systems in served if kind == "TrainWordModel"} == {"rescored"}


def test_the_report_can_be_searched_and_sorted_and_needs_no_network(results, folder):
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs Chromium")
    requests, surprises = [], []
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=program).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: surprises.append(error))
        page.on("dialog", lambda dialog: (surprises.append(dialog), dialog.dismiss()))
        page.goto((folder / "my wörk/report.html").as_uri())
        assert page.inner_text(".headline").startswith("Reordering gains")
        gains = {}
        for order in ("gain", "loss"):
            page.select_option("#sort", order)
            gains[order] = list(map(float, page.locator(".gain").all_inner_texts()))
            assert gains[order] == sorted(gains[order], reverse=order == "gain")
        assert gains["gain"][0] > gains["loss"][0]
        page.fill("#search", "<SCRIPT>")
        assert page.inner_text("#count") == "1 of 62 sentences."
        page.click(".sentence summary")
        page.wait_for_selector(".sentence rect")
        assert page.inner_text(".sentence").count("<script>alert(1)</script>") >= 9
        page.set_viewport_size({"width": 360, "height": 640})
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        overflows = (
            "tables => tables.map(table => table.scrollWidth > table.parentNode.clientWidth)"
        )
        assert set(page.eval_on_selector_all("table.wide", overflows)) == {False}
    assert (len(requests), surprises) == (1, [])


def test_running_again_does_no_work_even_after_a_move(results, experiment, folder, tmp_path):
    shutil.copytree(folder, tmp_path / "moved")
    experiment()
    for place in (folder, tmp_path / "moved"):
        done = experiment("--threads", 1, cwd=place)
        assert not done.stages
        assert "rescored" in done.stdout


def test_a_rescoring_option_reruns_only_rescoring_and_what_follows(results, experiment):
    stages = experiment("--rescore-beam", 2).stages
    rescoring = {"TuneSearch", "Expand", "Choose", "ChooseAgain", "Oracle"}
    assert stages == rescoring | {"Score", "ScoreOnDev", "Compare"}


def test_several_orders_keep_the_gain(results, experiment, folder):
    stages = experiment("--source-orders", 3, "--systems", "reordered-msd").stages
    assert stages == {"DecodeOrders", "Score", "ScoreOnDev", "Compare"}
    baseline, several = json.loads((folder / "my wörk/results.json").read_text())["systems"]
    assert several["bleu"]["score"] > baseline["bleu"]["score"] + 5


def test_changed_text_changes_every_stage(folder, tmp_path):
    def stages():
        splits = {split: str(tmp_path / "copy" / split) for split in ("train", "dev", "test")}
        FullExperiment.clear_instance_cache()
        return {stage.name for stage in planned_stages(FullExperiment(**splits))}

    shutil.copytree(folder, tmp_path / "copy", ignore=shutil.ignore_patterns("my*"))
    before = stages()
    assert stages() == before
    write_lines(tmp_path / "copy/dev.en", [*read_lines(folder / "dev.en")[:-1], "changed"])
    assert not stages() & before


@pytest.mark.parametrize(
    "options",
    [
        "--links links --scorer paper --seeds 2 --optimiser mert",
        "--tokenize --casing true --subwords 120",
    ],
)
def test_other_routes_reach_a_report(experiment, files, tmp_path, options):
    arguments = ["--train", files / "train", "--held-out", 40, "--systems", "reordered-msd"]
    done = experiment(*arguments, "--tuning-iterations", 1, *options.split(), cwd=tmp_path)
    results = json.loads((tmp_path / "work/results.json").read_text())
    assert results["corpus"]["pairs"] == {"train": 1520, "dev": 40, "test": 40}
    assert all(system["bleu"]["score"] > 30 for system in results["systems"])
    assert ("Align" in done.stages) != ("±" in done.stdout)


@pytest.mark.parametrize(
    ("arguments", "config", "message"),
    [
        (["--train", "absent"], "", "no file absent.de"),
        (["--train", "uneven"], "", "uneven.de has 2 lines but uneven.en has 1"),
        (["--engine", "moses", "--moses-root", "."], "", "lacks scripts/training/train-model.perl"),
        (["--scorer", "best"], "", "Choose from linear"),
        ([], "[FullExperiment]\nrescore_baem = 3", "Did you mean rescore_beam?"),
        ([], "[FullExperiment]\nTRAIN = x", "Did you mean train?"),
        ([], "[FullExperimnet]\nseeds = 3", "Did you mean [FullExperiment]?"),
    ],
)
def test_a_failure_is_one_message_and_exit_status_1(
    experiment, tmp_path, arguments, config, message
):
    for name, text in {"uneven.de": "a\nb\n", "uneven.en": "a\n", "luigi.cfg": config}.items():
        (tmp_path / name).write_text(text)
    done = experiment(*arguments, cwd=tmp_path, status=1)
    assert done.stderr.count("Error: ") == 1
    assert message in done.stderr
    assert not list(tmp_path.glob("work/stages/*"))


@pytest.mark.parametrize("workers", ["1", "2"])
def test_ctrl_c_leaves_no_traceback_and_no_draft(tmp_path, monkeypatch, workers):
    aligner = tmp_path / "fast_align"
    aligner.write_text('#!/bin/sh\ntouch "$0.started"\nsleep 300\n')
    aligner.chmod(0o755)
    monkeypatch.setenv("FAST_ALIGN", str(aligner))
    command = [sys.executable, "-m", "luigi", "--module", "pipeline", "FullExperiment"]
    command += ["--aligner", "fast_align", "--systems", "original-msd", "--workers", workers]
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True, "cwd": tmp_path}
    # Interrupt once the aligner is all that still runs.
    awaited = ["*.started", *(["work/stages/TrainLanguageModel-*"] if workers == "2" else [])]
    with subprocess.Popen(command, **options) as process:
        while not all(list(tmp_path.glob(pattern)) for pattern in awaited):
            assert process.poll() is None
            time.sleep(0.1)
        time.sleep(2)
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode != 0
    assert not list(tmp_path.glob("work/stages/*Align*"))


@pytest.mark.parametrize("path", ["luigi.cfg", "examples/europarl.cfg", "examples/kyoto.cfg"])
def test_the_shipped_configurations_make_a_plan(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for split, side in product(("train", "dev", "test"), ("ja", "en")):
        write_lines(tmp_path / f"kyoto/{split}.{side}", ["a"])
    config, parameters = configparser.ConfigParser(), dict(FullExperiment.get_params())
    config.read(ROOT / path)
    options = {
        name: parameters[name].parse(text) for name, text in config["FullExperiment"].items()
    }
    stages = planned_stages(FullExperiment(**options | {"work_dir": str(tmp_path)}))
    assert {"Prepare", "Reorder", "Compare"} < {type(stage).__name__ for stage in stages}


def test_reorder_corpus_serves_another_dag_and_notices_new_input(files, tmp_path):
    source, links = tmp_path / "text", tmp_path / "links"
    task = ReorderCorpus(str(files / "model"), str(source), str(tmp_path / "out"), links=str(links))
    links.write_text("6-3\n")
    for noun in ("Brief", "Koffer"):
        source.write_text(f"Der Bäcker hat den alten {noun} gekauft .\n")
        assert not task.complete()
        assert luigi.build([task], local_scheduler=True)
        assert task.complete()
        assert read_lines(tmp_path / "out") == [f"Der Bäcker hat gekauft den alten {noun} ."]
        assert read_lines(tmp_path / "out.links") == ["3-3"]


def test_a_sample_of_neural_labels_is_measured_by_peoples_links(build, folder, files, tiny_encoder):
    for suffix in ("de", "en", "links"):
        write_lines(folder / f"gold.{suffix}", read_lines(files / f"train.{suffix}")[1200:1230])
    prefixes = {name: str(folder / name) for name in ("train", "dev", "test", "gold")}
    labels = dict(label_aligner="neural", label_pairs=300, aligner_encoder=tiny_encoder)
    found = build(folder / "gold work", **prefixes, **labels, systems="lop-feature")["reordering"]
    assert (found["sentences"], found["test aligner"]) == (300, "neural")
    model = Reorderer.load(next(folder.glob("gold work/stages/TrainReorderer-*/model")))
    orders = model.orders(read_sentences(folder / "gold.de"))
    for name, order in (("gold", orders), ("gold, unchanged", identity(orders.lengths))):
        assert found[name] == order_quality(order, read_links(folder / "gold.links"))._asdict()
    stages, aligner = (
        folder.glob("gold work/stages/Align-*"),
        NeuralAligner(aligner_encoder=tiny_encoder),
    )
    (sampled,) = (s for s in stages if sum(map(bool, read_lines(s / "train.links"))) <= 300)
    sides = (read_sentences(folder / f"gold.{suffix}") for suffix in ("de", "en"))
    links = align(*sides, aligner, model=aligner.load(sampled / "model"))
    gold = parse_gold(read_lines(folder / "gold.links"), "gold")
    assert found["gold links"] == pytest.approx(link_quality(links, gold)._asdict(), abs=1)
    assert "by the neural aligner" in (folder / "gold work/report.html").read_text()
