import pytest

from mtcore.errors import LopsideError
from mtcore.io.locations import SplitFiles
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from mtcore.text.corpus import Cleaning, clean, draw_split, read_split, write_split
from third_party.moses_tokenizer import detokenize, splitter
from third_party.preprocessor import Preprocessor
from third_party.sentencepiece_subwords import Pieces, train_pieces


@pytest.fixture
def read(tmp_path):
    def read(columns, **suffixes):
        for suffix, lines in columns.items():
            write_lines(tmp_path / f"c.{suffix}", lines)
        files = SplitFiles.find(str(tmp_path / "c"), ("de", "en"), **suffixes)
        return read_split(files, [splitter(None)] * 2, "utf-8")

    return read


def test_a_dropped_pair_leaves_every_file_and_is_counted(read, tmp_path):
    source = ["", "a b", "a " * 81, "a " * 10, "c"]
    columns = {"de.gz": source, "en": list("vwxyz"), "de.pos": map(str.upper, source)}
    pairs = read(columns | {"links": ["", "1-0", "", "", "0-0"]}, links="links", tags="pos")
    kept, dropped = clean(pairs, Cleaning())
    assert dropped == {"empty side": 1, "too long": 1, "mismatched lengths": 1}
    write_split(kept, tmp_path / "out")
    written = [
        read_lines(tmp_path / f"out.{name}") for name in ("source", "target", "tags", "links")
    ]
    assert written == [["a b", "c"], ["w", "z"], ["A B", "C"], ["1-0", "0-0"]]


def test_tags_must_match_their_tokens(read):
    with pytest.raises(LopsideError, match=r"c\.de\.pos, line 2"):
        read({"de": ["a", "b c"], "en": ["x", "y"], "de.pos": ["A", "B"]}, tags="pos")


def test_no_held_out_source_stays_in_training(read):
    source = [*["same"] * 30, *map(str, range(10))]
    held, rest = draw_split(read({"de": source, "en": source}), 5)
    assert (len(held), len(rest)) == (5, 35)
    assert not {pair.reference for pair in held} & {pair.reference for pair in rest}


def test_tokenising_can_be_undone():
    line = "He said: \"It's this & that, isn't it?\""
    assert splitter("en")(line)[:6] == ["He", "said", ":", '"', "It", "'s"]
    assert detokenize(splitter("en")(line), "en") == line
    assert detokenize(["本", "を", "読む"], "ja", was_raw=False) == "本 を 読む"


@pytest.mark.parametrize("pieces", [0, 100_000])
@pytest.mark.parametrize("casing", ["lower", "true", "keep"])
def test_any_token_survives_the_engines_spelling(corpus, tmp_path, caplog, casing, pieces):
    Preprocessor.train(corpus[1][:200], tmp_path / "target", casing, pieces)
    spelling = Preprocessor(tmp_path / "target", casing)
    tokens = ["The", "|||", "<s>", "<unk>", "[x]", "a|b", "&amp;", "Monday", "Ωmega"]
    line = spelling.encode(spelling.recase(tokens))
    assert not set(line) & set("|<[")
    assert line.replace("▁", "").replace(" ", "").startswith("The" if casing == "keep" else "the")
    assert spelling.decode(line.split()) == (
        list(map(str.lower, tokens)) if casing == "lower" else tokens
    )
    assert ("SentencePiece" in caplog.text) == bool(pieces)


def test_sentencepiece_learns_from_long_lines():
    model = train_pieces([["short"], ["überlang"] * 1000], 30)
    assert Pieces(model).split(["überlang"]) == ["▁überlang"]
