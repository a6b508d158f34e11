"""No command destroys a file that is not its to replace."""

import os
import stat
import subprocess
import sys

import pytest

from tests.helpers import commands_with_output

COMMANDS = [
    "align de en --aligner builtin",
    "oracle de links",
    "train de en --links links --tags tags --dev de2 --dev-links links2 --dev-tags tags2",
    "apply lop -i de --chunks tags",
    "permute orders -i de",
    "evaluate links orders --source de",
    "solve matrix",
    "lm train seq2seq en --source de --dev de2 --dev-source tags2",
    "lm tune en -m lm -m lm.arpa --source de",
    "order -m lm -i en --source de --weights mix",
    "nbest fit en -m lm -i lists --source de",
    "nbest apply lop -i lists --source de",
    "nbest score -m lm -i lists --source de",
    "nbest expand -m lm -i lists --source de",
    "nbest pool lists en",
    "nbest tune-search en -m lm -i lists --source de",
    "nbest tune en de -i lists --weights weights",
    "nbest rerank -i lists --weights weights",
    "nbest rerank -i lists --oracle de",
    "translate -f moses.ini -i de",
    "compare en de de2,tags --reference tags2",
    "init de de en",
]


def test_the_cases_cover_every_command_with_an_output():
    """`export` and `runs` read a work directory, and are tested beside one."""
    with_output = commands_with_output()
    assert "nbest fit" in with_output
    covered = [*COMMANDS, "export ", "runs "]
    assert all(any(line.startswith(f"{name} ") for line in covered) for name in with_output)


@pytest.mark.parametrize("line", COMMANDS)
def test_an_input_given_as_the_output_is_never_damaged(folder, lopside, line):
    words = line.replace(",", " ").split()
    names = [word for word in words[1:] if (folder / word).is_file()]
    names += ["table", "lm.arpa"] * ("translate" in words)
    is_filter = "-i" in words and not line.startswith(("nbest tune", "nbest fit", "nbest apply"))
    own_text = words[words.index("-i") + 1] if is_filter else None
    for name in set(names) - {own_text}:
        before = (folder / name).read_bytes()
        (folder / "alias").symlink_to(name)
        for output in (name, "alias"):
            assert "name another" in lopside(f"{line} -o {output}", status=1).lower()
        assert (folder / name).read_bytes() == before
        (folder / "alias").unlink()
    if own_text:
        expected = lopside(line)
        lopside(f"{line} -o {own_text}")
        assert (folder / own_text).read_text() == expected


@pytest.mark.parametrize(
    "line", ["nbest tune de -o lists < lists", "oracle de links >> links", "apply lop -i de >> de"]
)
def test_a_redirection_counts_too(folder, line):
    command = f"{sys.executable} -m pipeline {line}"
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
    assert (done.returncode, "would be lost" in done.stderr) == (1, True)


@pytest.mark.parametrize("line", ["solve matrix", "lm train ngram de"])
def test_descriptors_and_pipes_are_written_to(folder, lopside, line):
    lopside(f"{line} -o expected")
    (folder / "log").write_bytes(b"earlier\n")
    with (folder / "log").open("ab") as log:
        lopside(f"{line} -o /dev/fd/{log.fileno()}")
    assert (folder / "log").read_bytes() == b"earlier\n" + (folder / "expected").read_bytes()
    os.mkfifo(folder / "pipe")
    with subprocess.Popen(["timeout", "60", "cp", "pipe", "copy"], cwd=folder):
        lopside(f"{line} -o pipe")
    assert (folder / "pipe").is_fifo()
    assert (folder / "copy").read_bytes() == (folder / "expected").read_bytes()


def test_a_replaced_file_keeps_its_permissions(folder, lopside):
    (folder / "out").touch(0o600)
    lopside("solve matrix -o out")
    assert stat.S_IMODE((folder / "out").stat().st_mode) == 0o600


def test_a_file_with_the_checkpoints_name_survives(folder, lopside, monkeypatch):
    monkeypatch.setattr("mtcore.io.checkpoint.INTERVAL", 0)
    (folder / "out.checkpoint").write_text("mine")
    lopside("train de en --links links --passes 2 -o out")
    assert [path.read_text() for path in folder.glob("out.*")] == ["mine"]
