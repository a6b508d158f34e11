import ast
import json
import math
import unicodedata

import pytest

from mtcore.errors import LopsideError
from mtcore.text.tokens import escape
from reorder.stream.markup import Conventions
from reorder.stream.reordering_filter import Filter

GERMAN = "Der Bäcker hat den alten Brief gekauft ."
MOVED = "Der Bäcker hat gekauft den alten Brief ."


@pytest.fixture
def apply(model, tmp_path):
    def apply(*lines, chunks=None, **options):
        (tmp_path / "text").write_text("".join(f"{line}\n" for line in lines))
        (tmp_path / "chunks").write_text(chunks or "")
        batches = Filter(model, **options).run(
            tmp_path / "text", chunks=chunks and tmp_path / "chunks"
        )
        return [line for batch in batches for line in batch]

    return apply


@pytest.mark.parametrize(
    "respell", [str, str.upper, lambda text: unicodedata.normalize("NFD", text)]
)
def test_any_spelling_gets_the_same_order_and_comes_back_as_it_was(apply, respell):
    assert apply("", respell(GERMAN), "") == ["", respell(MOVED), ""]


def test_special_tokens_are_text_whether_escaped_or_not(apply):
    line = "Der | ||| <s> [x] & hat <b> den Brief gekauft ."
    assert sorted(apply(line)[0].split(" ")) == sorted(line.split(" "))
    assert apply(line, format="order") == apply(escape(line), format="order")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("gekauft", "ge@@ kau@@ ft"),
        ("alten Brief", "<zone> alten Brief </zone>"),
        ("gekauft", '<v translation="has  bought||a > b" prob="1||0">gekauft</v>'),
    ],
)
def test_pieces_zones_and_marked_spans_move_as_one(apply, old, new):
    assert apply(GERMAN.replace(old, new)) == [MOVED.replace(old, new)]


def test_sentencepiece_words_move_as_one(apply):
    def pieces(line):
        return " ".join(f"▁{word[:2]} {word[2:]}".strip() for word in line.split())

    assert apply(pieces(GERMAN)) == [pieces(MOVED)]


def test_walls_are_not_crossed_and_take_no_index(apply):
    line = GERMAN.replace("gekauft", "<wall/> gekauft")
    assert apply(line) == [line]
    for tag in ('<seg id="7">', "<seg id=7>", "<seg>"):
        assert apply(f"{tag} {GERMAN} </seg>") == [f"{tag} {MOVED} </seg>"]
    assert apply(f"{GERMAN} <wall/> {GERMAN}", format="order") == [
        "0 1 2 6 3 4 5 7 8 9 10 14 11 12 13 15"
    ]
    assert len(apply(line, format="order", conventions=Conventions(plain=True))[0].split()) == 9


def test_factors_move_with_their_word(apply):
    def factored(line):
        return " ".join(f"{word}|{len(word)}" for word in line.split())

    assert apply(factored(GERMAN), conventions=Conventions(factors=True)) == [factored(MOVED)]


@pytest.mark.parametrize("labels", ["B I O B-NP I-NP I-NP I-NP O", "1 1 2 3 3 3 3 4"])
def test_given_chunks_stay_whole(apply, labels):
    assert "den alten Brief gekauft" in apply(GERMAN, chunks=labels)[0]


def test_the_structured_path_agrees_with_the_fast_one(apply, corpus):
    lines = [" ".join(sentence) for sentence in corpus[0][:200]]
    assert [json.loads(line)["text"] for line in apply(*lines, format="json")] == apply(*lines)


def test_a_very_long_structured_line_is_handled_in_pieces(apply):
    line = " ".join([GERMAN.replace("Brief", "Br@@ ief")] * 80)
    (result,) = apply(line)
    assert sorted(result.split()) == sorted(line.split())
    assert result.count("Br@@ ief") == 80


@pytest.mark.parametrize(
    ("line", "options", "message"),
    [
        ("<zone> a b", {}, "line 2: a tag is never closed"),
        ("a <wall/> </zone> b", {}, "line 2: </zone> closes nothing"),
        ("a b", {"chunks": "O\nO\n"}, "line 2: 2 tokens but 1 chunk labels"),
        ("a b", {"chunks": "O\n"}, "chunks has 1 lines"),
        ("a b", {"chunks": "O\nO O\nO\n"}, "chunks has 3 lines"),
        ("a b", {"conventions": Conventions(tag_factor=1)}, "line 2: 'a' has no factor 1"),
    ],
)
def test_bad_structure_is_named(apply, line, options, message):
    with pytest.raises(LopsideError, match=message):
        apply("a|x", line, **options)


def test_a_lattice_holds_the_nbest_orders_and_its_paths_sum_to_one(apply):
    line = GERMAN.replace("Der", "'n\\")
    listed = [
        entry["text"] for entry in json.loads(apply(line, format="json", nbest=6)[0])["nbest"]
    ]
    nodes = ast.literal_eval(apply(line, format="lattice", nbest=6)[0])

    def paths(at):
        if at == len(nodes):
            return [([], 1.0)]
        return [
            ([word, *rest], p * q) for word, p, jump in nodes[at] for rest, q in paths(at + jump)
        ]

    assert len(set(listed)) == 6
    assert set(listed) <= {" ".join(words) for words, _ in paths(0)}
    assert all(sorted(words) == sorted(line.split()) for words, _ in paths(0))
    assert math.isclose(sum(p for _, p in paths(0)), 1, abs_tol=1e-4)


def test_an_explanation_names_the_move(apply):
    assert any(
        line.startswith("[gekauft] moves before [den alten Brief]: +")
        for line in apply(GERMAN, format="explain")
    )
