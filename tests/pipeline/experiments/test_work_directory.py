"""A work directory's results are whole, current and ours. These run in this process, for speed."""

import json
import os
import shutil
import subprocess
import sys

import luigi
import pytest

from mtcore.engine.ngram.kneser_ney import estimate
from mtcore.errors import LopsideError
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from mtcore.text.tokens import write_sentences
from pipeline import FullExperiment, ReorderCorpus, RescoreNbest
from pipeline.experiments.demo_corpus import write_demo
from tests.helpers import planned_stages, run_here, unpack_experiment
from third_party.pretrained_models import hub_model

OPTIONS = {
    **{f"{split}_nbest": f"{split}.nbest" for split in ("dev", "test")},
    **{f"{split}_reference": f"{split}.en" for split in ("dev", "test")},
    **dict(train_text="train.en", rescore_models="", rescore_top=0, trials=10, threads=1),
}
FULL = dict(train="train", held_out=10, aligner="builtin", systems="reordered-msd", threads=1)
FULL |= dict(tuning_iterations=1, nbest=3, pop_limit=10, trials=10)
FULL |= dict(final_training=False, little_data=False)


@pytest.fixture(autouse=True)
def folder(corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    luigi.task_register.Register.clear_instance_cache()
    write_sentences(tmp_path / "train.de", corpus[0][:100])
    for split, rows in {
        "train": slice(100),
        "dev": slice(100, 110),
        "test": slice(110, 120),
    }.items():
        write_sentences(tmp_path / f"{split}.en", corpus[1][rows])
        lists = (
            f"{k} ||| {' '.join(s[1:])} ||| F0= 1 ||| 0" for k, s in enumerate(corpus[1][rows])
        )
        write_lines(tmp_path / f"{split}.nbest", lists)
    return tmp_path


def build(task):
    luigi.build([task], local_scheduler=True, log_level="CRITICAL")
    return task.complete()


def figures(folder):
    results = json.loads((folder / "work/results.json").read_text())
    return [results.get(key) for key in ("systems", "ablation", "reordering")]


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["delete", "cut"])
def test_the_loss_of_any_one_file_is_made_good(folder, damage, monkeypatch):
    monkeypatch.setattr("pipeline.report.page.draw", lambda plot: ("<svg/>", b"%PDF"))  # for speed
    assert build(FullExperiment(**FULL))
    expected = figures(folder)
    files = [p for p in folder.glob("work/**/*") if p.is_file() and p.parent.name != "locks"]
    assert len(files) > 60
    for path in files:
        content = path.read_bytes()
        path.unlink() if damage == "delete" else path.write_bytes(content[: len(content) // 2])
        assert build(FullExperiment(**FULL)), path
        assert figures(folder) == expected, path
        if path.suffix not in (".json", ".npz", ".gz", ".html"):  # which hold times
            assert path.read_bytes() == content, path


@pytest.mark.parametrize("name", ["results.json", "report.html", "tables/rescoring.md"])
def test_a_users_own_file_is_not_overwritten(folder, name):
    write_lines(folder / "work" / name, ["{}" if name.endswith("json") else "mine"])
    assert not build(RescoreNbest(**OPTIONS))
    assert read_lines(folder / "work" / name) in (["{}"], ["mine"])


def test_one_kind_of_experiment_does_not_replace_anothers_results(folder):
    unpack_experiment(folder)  # of format version 1, and so with no mark
    before = (folder / "work/results.json").read_bytes()
    assert not build(RescoreNbest(**OPTIONS))
    assert (folder / "work/results.json").read_bytes() == before
    assert build(RescoreNbest(**OPTIONS, work_dir="other"))
    with pytest.raises(LopsideError, match="work directory of a RescoreNbest"):
        run_here(FullExperiment(**FULL, work_dir="other"))


def test_clean_spares_users_files_and_linked_stages_and_waits_for_a_run(folder, lopside):
    assert build(RescoreNbest(**OPTIONS))
    kept = ["work/checkpoints/my-model.pt", "work/stages/notes", "elsewhere/file"]
    for name in kept:
        write_lines(folder / name, ["mine"])
    (folder / "work/stages/Tune-0123456789ab").symlink_to(folder / "elsewhere")
    planned = RescoreNbest(**OPTIONS | {"trials": 11})
    planned.requires()
    assert "is running" in lopside("clean work --delete", status=1)
    assert build(planned)
    assert "Tune-0123456789ab" in lopside("clean work --delete")
    assert all((folder / name).exists() for name in kept)
    assert planned.complete()


def test_a_run_prints_its_own_table_when_another_has_replaced_the_results(folder, capfd):
    task = RescoreNbest(**OPTIONS)
    assert build(task)
    (folder / "work/results.json").unlink()
    capfd.readouterr()
    task.show()
    assert "decoder 1-best" in capfd.readouterr().out


def test_a_file_edited_during_a_run_leaves_no_stage(folder):
    task = RescoreNbest(**OPTIONS)
    (stage,) = (
        s
        for s in task.requires()
        if getattr(s, "location", None) and s.location.address == "dev.en"
    )
    text = (folder / "dev.en").read_text()
    (folder / "dev.en").write_text(text.replace("the", "a"))
    with pytest.raises(LopsideError, match=r"dev\.en changed"):
        stage.run()
    assert not stage.folder.exists()


def test_a_second_build_in_one_process_sees_a_changed_input(folder):
    assert build(RescoreNbest(**OPTIONS))
    before = figures(folder)
    shutil.copy(folder / "dev.en", folder / "test.en")
    assert build(RescoreNbest(**OPTIONS))
    assert figures(folder) != before


@pytest.mark.parametrize("option", ["dev_nbest", "dev_reference", "train_text", "models"])
def test_a_pipe_is_refused_and_never_opened(folder, option):
    os.mkfifo(folder / "pipe")
    with pytest.raises(LopsideError, match="pipe is a pipe"):
        run_here(RescoreNbest(**OPTIONS | {option: "pipe"}))


def test_a_checksum_holds_for_a_local_file():
    with pytest.raises(LopsideError, match=r"train\.de has SHA-256"):
        run_here(FullExperiment(**FULL, train_sha256="0" * 64))


def test_an_empty_encoder_option_does_not_hash_the_current_folder(folder):
    before = planned_stages(FullExperiment(**FULL, encoder=""))
    (folder / "notes").write_text("new")
    luigi.task_register.Register.clear_instance_cache()
    assert planned_stages(FullExperiment(**FULL, encoder="")) == before


def test_a_local_model_counts_by_its_contents_and_not_its_path(folder, causal_model):
    def names(path):
        luigi.task_register.Register.clear_instance_cache()
        return [goal.name for goal in RescoreNbest(**OPTIONS, models=f"hf:{path}").goals]

    copy = shutil.copytree(causal_model, folder / "copy")
    assert names(copy) == names(causal_model)
    config = copy / "config.json"
    config.write_text(config.read_text().replace("1e-05", "1e-04"))
    assert names(copy) != names(causal_model)


def test_a_hub_model_counts_by_its_revision(monkeypatch):
    def identity(revision):
        monkeypatch.setattr(
            "huggingface_hub.hf_hub_download", lambda *_: f"snapshots/{revision}/config.json"
        )
        return repr(hub_model("owner/name"))

    assert identity("a") == identity("a") != identity("b")


def test_reorder_corpus_keeps_its_inputs_and_restores_a_cut_output(folder, files):
    write_lines(folder / "train.links", ["0-0"] * 100)
    with pytest.raises(LopsideError, match="would be lost"):
        ReorderCorpus(str(files / "model"), "train.de", "train", links="train.links").run()
    assert set(read_lines(folder / "train.links")) == {"0-0"}
    task = ReorderCorpus(str(files / "model"), "train.de", "out")
    assert build(task)
    whole = (folder / "out.order").read_bytes()
    (folder / "out.order").write_bytes(whole[:9])
    assert build(task)
    assert (folder / "out.order").read_bytes() == whole


def test_a_cut_demo_corpus_is_written_again(folder):
    path = write_demo(folder) / "dev.de"
    whole = path.read_bytes()
    path.write_bytes(whole[:20])
    assert (write_demo(folder) / "dev.de").read_bytes() == whole


def test_luigi_cfg_takes_yes_and_a_percent_sign(folder):
    (folder / "luigi.cfg").write_text("[FullExperiment]\ntokenize = yes\ntrain = a%20b\ndev = c%%d")
    code = "from pipeline import FullExperiment as F; print(F().tokenize, F().train, F().dev)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True a%20b c%d\n"


def test_an_empty_flag_overrules_the_default_and_luigi_cfg(folder):
    (folder / "luigi.cfg").write_text("[FullExperiment]\nmonolingual = more.en\ndictionary = terms")
    code = """
from luigi.cmdline_parser import CmdlineParser
from pipeline import FullExperiment
with CmdlineParser.global_instance(["FullExperiment", "--rescore-pool=", "--monolingual="]) as line:
    task = line.get_task_obj()
print([task.rescore_pool, task.monolingual, task.dictionary])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "['', '', 'terms']\n"


def test_the_demo_is_rich_enough_for_its_language_model(tmp_path, caplog):
    lines = read_lines(write_demo(tmp_path) / "train.en")
    estimate([line.lower().split() for line in lines], 5)
    assert not caplog.text
