"""An exported system under damage, replacement and threads, and the faults of exporting."""

import json
import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

from lopside import LopsideError, Translator
from lopside.system.manifest import Manifest
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from pipeline.system.export_system import export_system

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def built(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("running")
    build(folder / "work", systems="reordered-msd,rescored", rescore_drafts=2)
    for name in ("original-msd", "reordered-msd", "rescored"):
        export_system(folder / "work", folder / name, name)
    return folder


@pytest.fixture
def live(built, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(built / "rescored", "live"))


@pytest.fixture(scope="module")
def source(raw_corpus):
    return read_lines(raw_corpus / "test.de")


def test_a_translator_outlives_its_folder_and_the_working_directory(live, built, source):
    translator = Translator(live)
    before = translator.translate(source)
    shutil.copytree(built / "original-msd", live, dirs_exist_ok=True)
    assert translator.translate(source) == before
    shutil.rmtree(live)
    os.chdir("..")
    assert translator.translate(source) == before


def test_a_flipped_bit_in_any_file_is_one_error_that_names_it(live):
    files = [file for file in live.rglob("*") if file.is_file()]
    assert {"lm.lop", "phrases.lop", "rescorer.lop", "system.json"} < {file.name for file in files}
    for file in files:
        whole = file.read_bytes()
        at = len(whole) // 2
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(LopsideError, match=f"{file.name} is (missing or has changed|damaged)"):
            Translator(live)
        file.write_bytes(whole)
    (live / ".DS_Store").touch()
    assert Translator(live).translate(["Der Bäcker."]) == ["The baker."]


def test_each_model_is_stored_once(live):
    assert [len(list(live.rglob(name))) for name in ("lm.lop", "phrases.lop")] == [1, 2]
    assert b'"link"' in (live / "rescorer.lop").read_bytes()


def test_a_file_outside_the_folder_is_refused(live):
    manifest = Manifest.load(live)
    (live / "system.json").unlink()
    (live / "lm.lop").rename("lm.lop")
    ini = live / "moses.ini"
    ini.write_text(ini.read_text().replace("=lm.lop", "=../lm.lop"))
    manifest._replace(pooled={}).save(live)
    with pytest.raises(LopsideError, match=r"lm\.lop, which is outside it"):
        Translator(live)


def test_threads_change_no_line_and_the_hosts_settings_stay(live, source, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    torch.set_num_threads(2)
    try:
        translator = Translator(live, threads=2)
        expected = translator.translate(source * 2)
        assert torch.get_num_threads() == 2 and "OMP_NUM_THREADS" not in os.environ
    finally:
        torch.set_num_threads(1)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(translator.translate, [source] * 4)) == [expected[: len(source)]] * 4


def test_a_plain_system_answers_any_first_line_at_once_with_no_torch(built):
    code = "import sys; sys.modules['torch'] = None; from pipeline.cli import main; main()"
    command = [sys.executable, "-c", code, "translate", "--system", built / "reordered-msd"]
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
    for line, word in (('{"text": "Hallo"}', "Hallo"), ("# sent_id = 1", "1"), ("<dataset>", "<d")):
        with subprocess.Popen(command, **pipes) as process:
            print(line, file=process.stdin, flush=True)
            assert word in process.stdout.readline()


def test_an_empty_folder_is_filled_in_place_and_drafts_are_cleared(built, tmp_path, monkeypatch):
    (tmp_path / "out").mkdir(0o700)
    for draft in (".0123abcd.out", "out/.0123abcd.system"):
        (tmp_path / draft).mkdir()
    monkeypatch.chdir(tmp_path / "out")
    export_system(built / "work", Path())
    assert Path("system.json").exists() and stat.S_IMODE(Path().stat().st_mode) == 0o700
    assert not list(tmp_path.rglob(".*"))


def test_a_read_only_work_directory_is_exported_with_the_usual_modes(built, tmp_path, monkeypatch):
    work = shutil.copytree(built / "work", tmp_path / "work")
    shutil.rmtree(work / "locks")
    for path in (work, *work.rglob("*")):
        path.chmod(0o555)
    export_system(work, tmp_path / "out")
    assert not (work / "locks").exists()
    assert all(path.stat().st_mode & stat.S_IWUSR for path in (tmp_path / "out").rglob("*"))
    for path in (work, *work.rglob("*")):
        path.chmod(0o755)


def test_a_failed_export_gives_its_cause_and_leaves_nothing(built, run, tmp_path):
    resource = pytest.importorskip("resource")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    done = run(
        "lopside", "export", built / "work", "-o", tmp_path / "out", preexec_fn=limit, status=1
    )
    assert "File too large" in done.stderr and not list(tmp_path.iterdir())


def test_runs_names_a_translation_that_is_cut_short(built, lopside, tmp_path):
    shutil.copytree(built / "work", tmp_path / "cut")
    for file in tmp_path.glob("cut/stages/Score-*/translation"):
        write_lines(file, read_lines(file)[:5])
    assert "translation has 5 lines" in lopside("runs cut", status=1)


def test_a_sparse_feature_may_be_missing_from_a_batch(lopside, tmp_path):
    write_lines(tmp_path / "weights", ["Total0= 1", "Glossary= 2"])
    marked = {"id": 100, "text": "the bread", "score": -2, "features": {"Glossary": 1}}
    others = ({"id": k, "text": "a loaf", "score": -1} for k in (0, 100, 200))
    write_lines(tmp_path / "lists", map(json.dumps, [next(others), marked, *others]))
    assert lopside("nbest rerank --weights weights -i lists").split("\n")[::100] == [
        *("a loaf", "the bread", "a loaf")
    ]
