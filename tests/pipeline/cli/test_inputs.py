"""Every command that reads a file, with files as users bring them."""

import gzip
import resource
import unicodedata

import pytest

from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines

# Each command, with the file that is respelt in capitals. `out` is any model that it writes.
COMMANDS = [
    "align DE en --aligner builtin",
    "oracle DE links",
    "oracle de LINKS",
    "train DE en --links links --passes 1 -o out",
    "apply lop -i DE",
    "permute ORDERS -i de",
    "evaluate links orders --source DE",
    "solve MATRIX",
    "lm train ngram DE -o out",
    "lm tune DE -m lm --trials 1",
    "order -m lm --beam 2 -i DE",
    "nbest score -m lm -i LISTS",
    "nbest expand -m lm -i LISTS",
    "nbest tune DE -i lists --samples 2",
    "nbest rerank -i LISTS --weights weights",
    "nbest rerank -i lists --weights WEIGHTS",
    "translate -f moses.ini -i DE",
    "compare DE de en --trials 10 --json",
]
HARMLESS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom and no last newline": lambda text: text.rstrip("\n").encode("utf-8-sig"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "blanks": lambda text: text.replace(" ", " \t").replace("\n", " \n").encode(),
}
HARMFUL = {
    "line 1: not valid utf-8": lambda text: f"ä{text}".encode("latin-1"),
    "over 1 MB": lambda text: b"1 " * 600_000,
    "cut short": lambda text: gzip.compress(text.encode())[:-9],
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_file_reads_as_the_clean_one_or_is_refused_by_name(folder, lopside, command):
    (name,) = (word for word in command.split() if word.isupper())
    text, line = (folder / name.lower()).read_text(), command.replace(name, "given")

    def result(data):
        (folder / "given").write_bytes(data)
        printed = lopside(line)
        lines = [row.split() for row in printed.splitlines()]
        return lines or (folder / "out").read_bytes()

    expected = result(text.encode())
    for label, save in HARMLESS.items():
        assert result(save(text)) == expected, label
    for message, save in HARMFUL.items():
        (folder / "given").write_bytes(save(text))
        error = lopside(line, status=1)
        assert "Error: given" in error
        assert message in error


@pytest.mark.parametrize(
    "command",
    [
        "align de short",
        "train de short -o out",
        "oracle short links",
        "permute orders -i short",
        "evaluate links --source short",
        "lm train seq2seq de --source short -o out",
        "order -m lm -i de --source short",
        "nbest score -m lm -i lists --source short",
        "nbest tune short -i lists",
        "compare de de short",
    ],
)
def test_files_of_different_lengths_are_refused_with_both_counts(folder, lopside, command):
    write_lines(folder / "short", read_lines(folder / "de")[:29])
    assert {"short", "29", "30"} <= set(lopside(command, status=1).replace(".", " ").split())
    assert not (folder / "out").exists()


@pytest.mark.parametrize("command", ["apply lop", "order -m lm --beam 4"])
def test_a_filter_gives_back_each_line_with_its_own_tokens(folder, lopside, command):
    odd = ["a\rb c\u2028d \x85 \f", "| ||| < [x] & <s> <unk>", "a b " * 200]
    german = read_lines(folder / "de")[:5]
    lines = ["", *odd, "", *german, *(unicodedata.normalize("NFD", line) for line in german)]
    (folder / "given").write_bytes("".join(f"{line}\n" for line in lines).encode())
    output = lopside(f"{command} -i given -o out") or read_lines(folder / "out")
    assert [sorted(line.split(" ")) for line in output] == [
        sorted(line.strip(" ").split(" ")) for line in lines
    ]
    assert [unicodedata.normalize("NFC", line) for line in output[-5:]] == output[-10:-5]


def test_an_empty_weights_file_is_not_taken_for_the_decoders_choice(folder, lopside):
    (folder / "weights").write_text("[weight]\n")
    assert "has no weights" in lopside("nbest rerank -i lists --weights weights", status=1)


@pytest.mark.parametrize("command", ["apply MODEL", "order -m MODEL", "nbest score -m MODEL"])
def test_a_truncated_or_altered_model_is_refused(folder, lopside, command):
    whole = (folder / ("lop" if "apply" in command else "lm")).read_bytes()
    for damaged in (whole[:-9], whole[:-1] + bytes([whole[-1] ^ 1])):
        (folder / "MODEL").write_bytes(damaged)
        assert "cut short or damaged" in lopside(command, status=1)


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("apply lop -i /dev/zero", 1, "Error: /dev/zero"),
        ("solve huge", 1, "over 2000 rows"),
        ("order -m lm --beam 1000000000", 2, "4096"),
        ("compare long long long", 0, "TER is left out"),
    ],
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(folder, run, command, status, message):
    (folder / "huge").write_text("1000000\n1 2 3\n")
    (folder / "long").write_text("a " * 100_000)

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    assert (
        message
        in run("lopside", *command.split(), cwd=folder, status=status, preexec_fn=cap).stderr
    )
