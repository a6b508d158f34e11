"""Files in the shapes that other tools write give the result of their plain counterparts."""

import json
import shutil
from pathlib import Path

import pytest

from mtcore.errors import LopsideError
from mtcore.formats.nbest_files import read_nbest
from mtcore.formats.weights import read_weights
from mtcore.io.locations import SplitFiles
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from tests.helpers import read_bitext
from third_party.corpus_split import Split
from third_party.preparation import Hints

CASES = Path(__file__).parents[2] / "reference/cases"
PAIRS = [
    "pairs-credited.tsv",
    "pairs-spreadsheet.tsv",
    "pairs.jsonl",
    "pairs.tmx",
    "pairs.A3.final",
]


@pytest.fixture(autouse=True)
def cases(tmp_path, files):
    shutil.copytree(CASES, tmp_path, dirs_exist_ok=True)
    shutil.copy(files / "model", tmp_path / "lop")


def lists_of(name, **options):
    return list(read_nbest(CASES / name, **options))


def test_segmentation_in_the_text_is_no_word(lopside):
    lopside("lm train ngram pairs.en -o lm")
    for command in ("rerank", "rerank --mbr", "tune pairs-first.en"):
        write_lines(Path("pairs-first.en"), ["the boat at noon leaves"])
        marked, plain = (lopside(f"nbest {command} -i {n}segmented.nbest") for n in ("", "un"))
        assert marked == plain
    marked, plain = (lopside(f"nbest score -m lm -i {n}segmented.nbest") for n in ("", "un"))
    assert "|0-1|" in marked and marked.split("|||")[2] == plain.split("|||")[2]
    assert [entry.phrase_starts for entry in lists_of("segmented.nbest")[0]] == [
        {0, 2, 3},
        {0, 2, 4},
    ]


def test_a_lone_cost_is_minus_the_total(lopside):
    assert [[e.total for e in row] for row in lists_of("nematus.nbest")] == [
        [-1.25, -2.75],
        [-0.5, -0.875],
    ]
    assert (
        lopside("nbest rerank --mbr -i nematus.nbest") == "the boat leaves at noon\nwe wait here\n"
    )
    assert "ship" in lopside("nbest rerank --mbr --lone-score score -i nematus.nbest")


def test_a_lone_number_that_could_be_either_names_the_flag(tmp_path):
    write_lines(tmp_path / "lists", ["0 ||| a ||| 2", "0 ||| b ||| 1", "0 ||| c ||| 3"])
    with pytest.raises(LopsideError, match="--lone-score cost"):
        next(read_nbest(tmp_path / "lists"))


@pytest.mark.parametrize(("name", "feature"), [("cdec.nbest", "Glue"), ("joshua.nbest", "tm_pt_0")])
def test_name_value_pairs_can_be_tuned(lopside, name, feature):
    assert lopside(f"nbest rerank -i {name}") == "the boat leaves at noon\n"
    write_lines(Path("ship"), ["the ship leaves at noon"])
    lopside(f"nbest tune ship -i {name} --feature {feature} --samples 0 --optimiser mert -o w")
    assert feature in read_weights(Path("w"))
    write_lines(Path("w"), [f"{feature}= -1"])
    assert "ship" in lopside(f"nbest rerank -i {name} --weights w")
    write_lines(Path("lacking"), ["0 ||| a ||| WordPenalty=-1 ||| 0"])
    assert lopside("nbest rerank -i lacking --weights w") == "a\n"


def test_fairseq_output_is_sorted_and_its_references_are_not_read(lopside):
    assert lopside("nbest rerank -i fairseq.out") == "the boat leaves at noon\nwe wait here\n"
    assert [e.text for e in lists_of("fairseq.out")[1]] == ["we wait here", "we are waiting here"]
    assert len(lopside("nbest pool fairseq.out nematus.nbest").splitlines()) == 7


@pytest.mark.parametrize("notation", ["json", "moses"])
def test_an_underscore_alone_makes_no_feature_sparse(lopside, tmp_path, notation):
    if notation == "moses":
        entries = (entry for row in lists_of("estimated.jsonl") for entry in row)
        line = "{0.sentence} ||| {0.text} ||| comet_qe= {0.features[comet_qe][0]} ||| {0.total}"
        write_lines(tmp_path / "estimated.jsonl", map(line.format, entries))
    lopside("nbest tune estimated.en -i estimated.jsonl -o w")
    assert read_weights(Path("w"))["comet_qe"][0] > 0


@pytest.mark.parametrize("names", ["sgm txt", "xml txt", "txt sgm", "sgm sgm", "xml sgm"])
def test_wmt_references(lopside, names):
    reference, output = (f"reference.{suffix}" for suffix in names.split())
    rows = json.loads(lopside(f"compare {reference} {output} reference.txt --json"))["systems"]
    assert [row["bleu"]["score"] for row in rows] == pytest.approx([100, 100])


@pytest.mark.parametrize(
    "command",
    [
        "compare nfd nfc nfc",
        "compare nfc nfc nfd",
        "nbest tune nfd -i nematus.nbest --samples 0",
        "lm train ngram nfd -o lm",
    ],
)
def test_decomposed_letters_are_the_composed_ones(lopside, command, tmp_path):
    def result(word):
        write_lines(tmp_path / "nfd", ["the boat", f"the {word}"])
        return lopside(command) or (tmp_path / "lm").read_bytes()

    write_lines(tmp_path / "nfc", ["the boat", "the caf\xe9"])
    assert result("cafe\u0301") == result("caf\xe9")


@pytest.mark.parametrize("name", PAIRS)
def test_one_file_of_pairs_is_the_two_plain_files(lopside, name, tmp_path):
    plain = read_bitext(CASES / "pairs.de", CASES / "pairs.en")
    assert read_bitext(CASES / name, None) == read_bitext(CASES / name, CASES / name) == plain
    files = SplitFiles.find(str(CASES / name), ("de", "en"))
    assert Split.read(files, [Hints("de"), Hints("en")], "utf-8").targets[0].lines == plain[1]
    expected = (
        lopside("align pairs.de pairs.en --aligner builtin -o links") + Path("links").read_text()
    )
    assert lopside(f"align {name} --aligner builtin") == expected
    assert lopside(f"oracle {name} links") == lopside("oracle pairs.de links")


@pytest.mark.parametrize("name", PAIRS[1:4])
def test_sides_go_by_language_code(lopside, name):
    german, english = (read_lines(CASES / f"pairs.{code}") for code in ("de", "en"))
    for languages in (("eng", "DE"), ("en-US", None), (None, "deu")):
        assert read_bitext(CASES / name, None, languages=languages) == (english, german)
    assert "none in fr" in lopside(f"align {name} --source-lang fr --target-lang en", status=1)


@pytest.mark.parametrize("name", ["pairs.jsonl", "pairs.tmx", "reference.xml"])
def test_a_filter_refuses_what_it_could_not_write_back(lopside, name):
    assert "structured corpus" in lopside(f"apply lop -i {name}", status=1)


def test_giza_links(lopside, tmp_path):
    write_lines(tmp_path / "links", ["0-0 1-1 2-2", "0-0 1-1 2-2 3-3 4-4"])
    assert lopside("oracle pairs.de pairs.A3.final") == lopside("oracle pairs.de links")
    figures = json.loads(lopside("evaluate links --links pairs.A3.final --json"))
    assert figures == {"aer": 0, "precision": 100, "recall": 100}


def test_links_that_count_from_1_and_are_few_need_a_flag(lopside, tmp_path):
    assert "--one-based" in lopside("evaluate one-based.links", status=1)
    write_lines(tmp_path / "links", ["0-0 1-2 2-1", "0-1 1-0", "0-0 1-1 2-3 3-2"])
    assert lopside("evaluate one-based.links --one-based") == lopside("evaluate links")
    assert (
        json.loads(lopside("evaluate one-based.links --links links --one-based --json"))["aer"] == 0
    )


@pytest.mark.parametrize(("name", "value"), [("titled.lop", 13), ("blank-cells.csv", 11)])
def test_matrices(lopside, name, value):
    found = json.loads(lopside(f"solve {name} --json"))
    assert (found["value"], len(found["order"])) == (value, 3)


@pytest.mark.parametrize(
    "text",
    [
        "\t2\t1\n\t\t7\n4\t3\t\n",
        "3,,\n,2,1\n,,7\n4,3,\n",
        "a;b;c\n;2;1\n;;7\n4;3\n",
        ",0,1,2\n0,0,2,1\n1,0,0,7\n2,4,3,0\n",
        '"",Agriculture,Iron ore,c\nAgriculture,,2,1\nIron ore,,,7\nc,4,3,\n',
        "3\n\t0\t2\t1\n\t0\t0\t7\n\t4\t3\t0\n",
    ],
)
def test_other_spreadsheets_with_empty_cells(lopside, tmp_path, text):
    (tmp_path / "matrix").write_text(text)
    assert lopside("solve matrix") == lopside("solve blank-cells.csv")


@pytest.mark.parametrize(("language", "count"), [("th", 6), ("fa", 4)])
def test_words_of_other_scripts_stay_whole(lopside, language, count):
    tokens = lopside(f"apply lop --tokenize {language} -i words.{language}").split()
    assert len(tokens) == count
    assert sorted(tokens) == sorted((CASES / f"words.{language}").read_text().split())
