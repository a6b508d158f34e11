"""Whatever a writer writes, or a user saves, its reader gives back."""

import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtcore.formats.links import format_links, parse_links
from mtcore.formats.nbest import Hypothesis
from mtcore.formats.nbest_lines import format_line, parse_line
from mtcore.formats.weights import as_written, read_weights, write_weights
from mtcore.io.reading import read_lines

LINES = st.text(st.characters(codec="utf-8", exclude_characters="\n\r\0\ufeff"), max_size=20)
TOKENS = st.sampled_from(["a", "Straße", "日本", "|", "|||", "|0-1|", "x=", "{", "pooled:", "1"])
NUMBERS = st.floats(-1e9, 1e9)
NAMES = st.sampled_from(["LM0", "TM0", "wt_a", "Ngram0"])
FEATURES = st.dictionaries(NAMES, st.lists(NUMBERS, min_size=1, max_size=3))
HYPOTHESES = st.builds(Hypothesis.of, st.integers(0, 999), st.lists(TOKENS), FEATURES, NUMBERS)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("round-trips") / "file"


def content(hypothesis):
    return hypothesis.sentence, hypothesis.tokens, hypothesis.features, hypothesis.total


@given(
    st.lists(LINES),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([bytes, gzip.compress]),
)
def test_lines_are_read_however_they_were_saved(path, lines, end, encoding, pack):
    path.write_bytes(pack("".join(line + end for line in ["first", *lines]).encode(encoding)))
    assert read_lines(path) == ["first", *lines]


@given(HYPOTHESES)
def test_a_hypothesis_is_the_same_in_memory_and_from_its_line(hypothesis):
    assert content(parse_line(format_line(hypothesis))) == content(hypothesis)


@given(
    st.sampled_from(
        [
            "3 ||| a b ||| d: 0 -1.23456789 lm: -2 ||| -1.5",
            "3 ||| a b ||| WordPenalty=-2 Glue=1 ||| -1.5 ||| 0-0",
            "3 ||| a |0-0| b |1-1| ||| -1 2 ||| -1.5",
            json.dumps({"id": 3, "text": "a b", "features": {"F": 1}, "note": "x"}),
        ]
    ),
    st.lists(TOKENS),
    FEATURES,
)
def test_changes_to_a_hypothesis_survive_in_any_notation(line, tokens, added):
    given = parse_line(line)
    assert format_line(given) == line
    scored = given.with_features(added)
    for changed in (scored, scored.with_tokens(tokens, {}), given.sibling(tokens, added, 1)):
        assert content(parse_line(format_line(changed))) == content(changed)


@given(st.dictionaries(NAMES, st.tuples(NUMBERS, NUMBERS), min_size=1))
def test_weights_are_the_same_in_memory_and_from_their_file(path, weights):
    write_weights(path, weights)
    assert read_weights(path) == as_written(weights)


@given(st.lists(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 200)), unique=True)))
def test_links_are_written_as_they_were_read(rows):
    lines = [" ".join(f"{i}-{j}" for i, j in sorted(row)) for row in rows]
    assert list(format_links(parse_links(lines, "links"))) == lines
