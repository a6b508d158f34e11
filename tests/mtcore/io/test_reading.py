import bz2
import gzip
import lzma

import numpy as np
import pytest

from mtcore.errors import LopsideError
from mtcore.formats.links import check_links, format_links, parse_links
from mtcore.formats.nbest_files import read_nbest, write_nbest
from mtcore.formats.weights import read_weights
from mtcore.io.model_file import ModelFile
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from mtcore.kernels import bytetext
from mtcore.text.tokens import escape, normal_form, read_sentences, unescape
from tests.helpers import read_bitext

CLEAN = "Das muß ich\n\nerst klären\n"


@pytest.fixture
def file(tmp_path):
    def file(data, name="file"):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return tmp_path / name

    return file


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.rstrip().encode(),
        CLEAN.replace(" ", "  ").replace("\n", " \n").encode(),
        CLEAN.replace(" ", "\t").encode(),
        gzip.compress(CLEAN.encode(), mtime=0),
        bz2.compress(CLEAN.encode()),
        lzma.compress(CLEAN.encode()),
    ],
    ids=["crlf", "bom", "utf-16", "no-newline", "spaces", "tabs", "gz", "bz2", "xz"],
)
def test_a_file_as_users_save_it_reads_as_the_clean_one(file, data):
    assert read_sentences(file(data)) == [["Das", "muß", "ich"], [], ["erst", "klären"]]


@pytest.mark.parametrize("copies", [1, 200_000])
def test_a_file_with_no_lf_has_its_lines_end_in_cr(file, copies):
    assert read_lines(file("a b\r\rc\r" * copies)) == ["a b", "", "c"] * copies


@pytest.mark.parametrize("character", "\r\u2028\x85\f\xa0\u3000")
def test_only_lf_ends_a_line_and_only_space_or_tab_a_token(file, character):
    assert read_sentences(file(f"a{character}b c\nd\n")) == [[f"a{character}b", "c"], ["d"]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CLEAN.encode("latin-1")[8:], "line 3: not valid utf-8.*--encoding"),
        (CLEAN.encode("utf-16-le"), "UTF-16"),
        (b"a\n" + b"b" * 2**21, "line 2: the line is over 1 MB"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (gzip.compress(CLEAN.encode())[:12] + b"\xff" * 40, "damaged"),
    ],
    ids=["latin-1", "utf-16", "long", "truncated", "corrupt"],
)
def test_bad_text_is_refused_with_its_cause(file, data, message):
    with pytest.raises(LopsideError, match=message):
        read_lines(file(data))


def test_the_content_says_how_a_file_is_compressed_and_not_its_name(file):
    for data in (CLEAN.encode(), bz2.compress(CLEAN.encode())):
        assert read_lines(file(data, "text.gz")) == CLEAN.splitlines()


def test_a_named_encoding_is_used(file):
    assert read_lines(file(CLEAN.encode("latin-1")), "latin-1") == CLEAN.splitlines()


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zst"])
def test_an_output_appears_whole_or_not_at_all(tmp_path, suffix):
    def failing():
        yield "new"
        raise KeyboardInterrupt

    path = tmp_path / f"out{suffix}"
    write_lines(path, ["old"])
    with pytest.raises(KeyboardInterrupt):
        write_lines(path, failing())
    assert list(tmp_path.iterdir()) == [path]
    assert read_lines(path) == ["old"]
    assert (path.read_bytes() == b"old\n") == (suffix == "")


def test_escaping_can_be_undone():
    text = "| ||| <s> [x] &amp; & ' \" a\rb"
    assert not set(escape(text)) & set("|<>[]'\"\r")
    assert unescape(escape(text)) == text


def test_spellings_of_a_word_share_a_normal_form():
    assert len(set(map(normal_form, ["Straße", "STRASSE"]))) == 1
    assert len(set(map(normal_form, ["für's", "fu\u0308r&apos;s", "FÜR'S"]))) == 1


@pytest.mark.parametrize("separator", ["\t", " ||| "])
def test_one_file_can_hold_both_sides(file, separator):
    source, target = read_bitext(file(f"a b{separator}c\nd{separator}e f\n"), None)
    assert [line.split() for line in source + target] == [["a", "b"], ["d"], ["c"], ["e", "f"]]


def test_sides_of_different_lengths_are_refused(file):
    with pytest.raises(LopsideError, match=r"de has 2 lines but .*en has 1"):
        read_bitext(file("a\nb\n", "de"), file("a\n", "en"))


def test_possible_links_are_read_but_not_used():
    lines = ["0-1 1?0 2p2", "", "0?0"]
    assert list(format_links(parse_links(lines, "f"))) == ["0-1", "", ""]
    assert list(format_links(parse_links(lines, "f", keep_possible=True))) == lines
    assert parse_links(["", "0?0"], "f").values.shape == (0, 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1-1 2-3", "count from 1"),
        ("0-0 2-1", "swap the two"),
        ("0-0 9-9", "Align"),
        ("0:0", "not a link"),
    ],
)
def test_bad_links_get_a_likely_cause(line, cause):
    with pytest.raises(LopsideError, match=f"links, line 1.*{cause}"):
        check_links(parse_links([line], "links"), "links", "text", ["ab"], ["abc"])


def test_nbest_lists_keep_every_byte_and_a_place_for_missing_ids(file, tmp_path):
    text = (
        "0||| a b  ||| d: 0 -1 lm= 2e-1 WT_a~b= 1 ||| -3 ||| 0=0 |||  \n2 |||  ||| LM0= 1 ||| 0\n"
    )
    lists = list(read_nbest(file(text)))
    assert [[one.tokens for one in hypotheses] for hypotheses in lists] == [[["a", "b"]], [], [[]]]
    assert lists[0][0].features == {"d": [0, -1], "lm": [0.2], "WT_a~b": [1]}
    write_nbest(tmp_path / "out", lists)
    assert (tmp_path / "out").read_text() == text


@pytest.mark.parametrize("line", ["1 ||| a ||| LM0= nan ||| 0", "0 ||| a ||| x= 1 ||| 0", "text"])
def test_a_bad_nbest_line_is_named(file, line):
    with pytest.raises(LopsideError, match="line 2"):
        list(read_nbest(file(f"1 ||| a ||| LM0= 1 ||| 0\n{line}\n")))


def test_real_nbest_lists_are_written_back_unchanged(recorded, tmp_path):
    paths = [path for path in recorded.glob("nbest/*/*nbest*") if path.parent.name != "en-sw"]
    assert len(paths) > 5
    for path in paths:
        write_nbest(tmp_path / "out", read_nbest(path))
        assert read_lines(tmp_path / "out") == read_lines(path)


def test_kernels_print_and_parse_numbers_as_python_does(random):
    values = random.normal(size=500) * 10.0 ** random.integers(-30, 5, 500)
    for value in [*values, 0.0, 1.0, 0.9999999, 100.0, 0.0001]:
        out = np.full(bytetext.NUMBER_BYTES, bytetext.LF, np.uint8)
        end = bytetext.put_number(out, 0, value, 6)
        assert out[:end].tobytes().decode() == f"{value:g}"
        assert bytetext.parse_number(out, 0, end) == pytest.approx(value, rel=1e-5, abs=0)
    for text in (b"-", b"1e", b"1.2.3", b"nan", b"1x"):
        assert np.isnan(bytetext.parse_number(bytetext.as_array(text + b"\n"), 0, len(text)))


def test_a_bad_model_file_says_what_is_wrong(file, tmp_path, monkeypatch):
    saved = ModelFile("linear", {}, {"weights": np.zeros(100)})
    saved.save(tmp_path / "good")
    with monkeypatch.context() as patch:
        patch.setattr("mtcore.io.model_file.FORMAT_VERSION", 99)
        saved.save(tmp_path / "newer")
    for path, kind, message in [
        (file((tmp_path / "good").read_bytes()[:-8], "cut"), "linear", "cut short"),
        (file("some text", "foreign"), "linear", "not a Lopside model"),
        (tmp_path / "newer", "linear", "format version 99"),
        (tmp_path / "good", "bag2seq", "is a linear model"),
    ]:
        with pytest.raises(LopsideError, match=message):
            ModelFile.load(path, [kind])


@pytest.mark.slow
def test_a_vocabulary_too_large_for_a_safetensors_header_is_saved(tmp_path):
    words = [f"словообразование{number}" for number in range(1_400_000)]
    ModelFile("ngram", {"words": words}, {}).save(tmp_path / "model")
    assert ModelFile.load(tmp_path / "model", ["ngram"]).header == {"words": words}


def test_a_weights_file_may_have_comments(file):
    text = "[weight] # tuned\nLM0= 0.5 # by MERT\n#TM0= 1\nWT_#~a= 2#\n"
    assert read_weights(file(text)) == {"LM0": (0.5,), "WT_#~a": (2,)}


@pytest.mark.parametrize("encoding", ["utf-32", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("text", ["Die Straße", "日本語です"])
def test_utf_32_needs_its_name(tmp_path, encoding, text):
    (tmp_path / "text").write_bytes(f"{text}\n".encode(encoding))
    with pytest.raises(LopsideError, match="--encoding"):
        read_lines(tmp_path / "text")
    assert read_lines(tmp_path / "text", encoding) == [text]
