import configparser
import json
import os
import re
import subprocess
import sys
from importlib.metadata import version

import pytest
import typer

from mtcore.io.reading import read_lines
from pipeline import FullExperiment
from pipeline.cli.app import app
from tests.helpers import planned_stages

GERMAN = "Der Bäcker hat den alten Brief gekauft .\n"
MOVED = "Der Bäcker hat gekauft den alten Brief .\n"


@pytest.mark.slow
def test_from_parallel_text_to_reordered_files_and_back(run, files, tmp_path):
    def lopside(*arguments, **options):
        return run("lopside", *arguments, cwd=tmp_path, **options).stdout

    german, english = files / "train.de", files / "train.en"
    lopside("align", german, english, "--aligner", "builtin", "-o", "links.gz")
    assert read_lines(tmp_path / "links.gz") == read_lines(files / "train.links")
    lopside("train", german, english, "--links", "links.gz", "-o", "ä model")
    assert lopside("apply", "ä model", input=GERMAN, env=os.environ | {"LC_ALL": "C"}) == MOVED
    lopside("apply", "ä model", "-i", german, "--format", "order", "-o", "orders")
    moved = lopside("permute", "orders", "-i", german)
    assert moved != german.read_text()
    assert lopside("permute", "orders", "--inverse", input=moved) == german.read_text()
    assert json.loads(lopside("evaluate", "links.gz", "orders", "--json"))["uncrossed"] > 60
    lopside("oracle", german, "links.gz", "--format", "order", "--rule", "neighbour", "-o", "best")
    best = json.loads(
        lopside("evaluate", "links.gz", "best", "--source", german, "--rule", "neighbour", "--json")
    )
    assert (best["uncrossed"], best["bleu"]) == (100, 100)


def test_a_decoders_links_map_back_to_the_original_source(run, tmp_path):
    (tmp_path / "orders").write_text("2 0 1\n\n")
    done = run(
        "lopside", "permute", tmp_path / "orders", "--links", "--inverse", input="0-0 1?1 2-2\n\n"
    )
    assert done.stdout == "0?1 1-2 2-0\n\n"


def test_apply_answers_each_line_before_the_next_and_leaves_a_closed_pipe_quietly(files):
    command = [sys.executable, "-m", "pipeline", "apply", files / "model"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        for line, expected in (("\n", "\n"), (GERMAN, MOVED), (GERMAN, MOVED)):
            process.stdin.write(line.encode())
            assert process.stdout.readline().decode() == expected
        process.stdout.close()
        process.stdin.write(GERMAN.encode())
        assert process.stderr.read() == b""


def test_apply_loads_neither_torch_nor_luigi(run, files):
    arguments = "-X", "importtime", "-m", "pipeline", "apply", files / "model", "--tokenize", "de"
    done = run("python", *arguments, input=GERMAN.replace(" .", "."))
    assert done.stdout == MOVED
    assert not {"torch", "luigi"} & set(done.stderr.split())


def test_bad_data_exits_1_and_keeps_the_old_output_and_bad_usage_exits_2(run, files, tmp_path):
    (tmp_path / "out").write_text("old")
    arguments = "lopside", "apply", files / "model", "-o", tmp_path / "out"
    done = run(*arguments, input=b"a\n" + GERMAN.encode("latin-1"), status=1)
    assert done.stderr.startswith("Error: standard input, line 2")
    assert (tmp_path / "out").read_text() == "old"
    run(*arguments, "--format", "other", status=2)


def test_translate_gives_the_lines_of_moses(run, reference):
    source, expected = (read_lines(reference / name)[:3] for name in ("test.de", "test.out"))
    done = run(
        "lopside", "translate", "-f", reference / "moses.ini", input="\n".join([*source, "\n"])
    )
    assert done.stdout.splitlines() == [*map(str.strip, expected), ""]


def test_compare_prints_json_and_checks_lengths(run, files, tmp_path):
    for name, side in (("en", "train.en"), ("de", "train.de")):
        (tmp_path / name).write_text("\n".join(read_lines(files / side)[:30]))
    done = run("lopside", "compare", "en", "de", "de", "en,en", "--json", cwd=tmp_path)
    _, same, perfect = json.loads(done.stdout)["systems"]
    assert (same["bleu"]["p"], perfect["ter"]["score"]) == (1, 0)
    assert perfect["chrf"]["p"] < 0.001
    done = run("lopside", "compare", "en", "de", files / "train.en", cwd=tmp_path, status=1)
    assert "en has 30 lines but" in done.stderr


def test_solve_prints_json(run, tmp_path):
    (tmp_path / "matrix").write_text("2\n9 1\n5 9\n")
    done = run("lopside", "solve", tmp_path / "matrix", "--json")
    assert json.loads(done.stdout) == {"order": [1, 0], "value": 5, "exact": True}


@pytest.mark.slow
def test_doctor_names_what_an_installation_lacks(run, tmp_path):
    done = run("lopside", "doctor", "--moses-root", tmp_path, "--json", status=1)
    findings = {finding["tool"]: finding for finding in json.loads(done.stdout)}
    assert (findings["eflomal"]["status"], findings["Moses"]["status"]) == ("ok", "broken")
    assert "bin/kbmira" in findings["Moses"]["detail"]


def command_lines(group, words=()):
    yield " ".join(words)
    for name, command in getattr(group, "commands", {}).items():
        yield from command_lines(command, (*words, name))


@pytest.mark.parametrize("command", list(command_lines(typer.main.get_command(app))))
def test_help_has_an_example(lopside, command):
    expected = f"Example: lopside {command}" if command else "Example: luigi"
    assert expected in lopside(f"{command} --help")


def test_version(lopside):
    assert lopside("--version") == f"lopside {version('lopside')}\n"


def test_help_loads_no_heavy_library(run):
    done = run("python", "-X", "importtime", "-m", "pipeline", "nbest", "tune", "--help")
    assert not {"numpy", "numba", "torch", "luigi"} & set(done.stderr.split())


def test_compare_prints_a_hostile_name_as_text_in_each_format(lopside, tmp_path):
    for name in ("ref", "a_b|<i>&%"):
        (tmp_path / name).write_text("one two three four\n")
    assert r"| a\_b\|\<i\>\&% |" in lopside("compare ref ref a_b|<i>&% --format markdown")
    latex = lopside("compare ref ref a_b|<i>&% --reference ref --format latex")
    assert r"a\_b\textbar{}\textless{}i\textgreater{}\&\% & 100.00" in latex


def test_init_writes_a_configuration_that_makes_a_plan(lopside, files, tmp_path):
    lopside(f"init {files}/train de en --tokenize")
    text, parameters = (tmp_path / "luigi.cfg").read_text(), dict(FullExperiment.get_params())
    config = configparser.ConfigParser()
    config.read_string(re.sub(r"(?m)^# (\w+ =)", r"\1", text))
    options = {
        name: parameters[name].parse(text) for name, text in config["FullExperiment"].items()
    }
    assert set(options) == set(parameters)
    expected = planned_stages(FullExperiment(train=f"{files}/train", tokenize=True))
    assert planned_stages(FullExperiment(**options)) == expected
    assert "exists" in lopside(f"init {files}/train de en", status=1)
    assert "no file absent.de" in lopside("init absent de en -o other", status=1)


def test_a_missing_extra_is_an_error_with_the_install_command(lopside, files, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    _, _, packages = lopside("order -m hf:gpt2", status=1).partition("pip install ")
    assert "'transformers>=" in packages
