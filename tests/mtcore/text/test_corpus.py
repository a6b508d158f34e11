import pytest

from mtcore.errors import LopsideError
from mtcore.io.locations import SplitFiles
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from mtcore.text.corpus import Cleaning, clean, count_overlaps, separate_splits, write_split
from third_party.corpus_split import Split
from third_party.preparation import NO_HINTS, Preparation


@pytest.fixture
def read(tmp_path):
    def read(columns, **suffixes):
        for suffix, lines in columns.items():
            write_lines(tmp_path / f"c.{suffix}", lines)
        files = SplitFiles.find(str(tmp_path / "c"), ("de", "en"), **suffixes)
        return Split.read(files, [NO_HINTS] * 2, "utf-8").pairs(Preparation(), Preparation())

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


@pytest.mark.parametrize(("links", "size"), [("0-0 1-0", 2), ("0-0 2-0", 3)])
def test_a_no_break_space_splits_a_token_only_if_the_links_count_so(read, links, size):
    (pair,) = read({"de": ["10\xa0000 Euro,"], "en": ["x"], "links": [links]}, links="links")
    assert len(pair.source) == size and pair.source[-1] == "Euro,"


def test_held_out_sources_are_distinct_and_in_no_spelling_in_training(read):
    spellings = "Bär {} .", "bär {} .", "Ba\u0308r\xa0{} .", "B\xadär {} ."
    source = [spelling.format(k) for k in range(20) for spelling in spellings]
    pairs = read({"de": source, "en": source})
    splits, dropped = separate_splits({"train": pairs}, Cleaning(held_out=5))
    numbers = {name: [pair.source[1] for pair in split] for name, split in splits.items()}
    assert len({*numbers["dev"], *numbers["test"]}) == 10
    assert len(numbers["train"]) == 40 and not {*numbers["train"]} & {
        *numbers["dev"],
        *numbers["test"],
    }
    assert dropped["source is in dev"] == dropped["source is in test"] == 15


def test_what_the_splits_still_share_is_counted(read):
    given = {
        "train": read({"de": ["a", "b", "c"], "en": ["x", "y", "z"]}),
        "dev": read({"de": ["A", "d"], "en": ["x", "w"]}),
        "test": read({"de": ["d", "e"], "en": ["Y", "z"]}),
    }
    splits, dropped = separate_splits(given, Cleaning())
    assert dropped == {"source is in dev": 1}
    assert list(count_overlaps(splits).values()) == [0, 2, 1]
