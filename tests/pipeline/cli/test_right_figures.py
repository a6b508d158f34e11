import json

import pytest
import sacrebleu

from mtcore.io.writing import write_lines

REFERENCE = [
    "The train stops here.",
    "Two cats sleep on the roof of the old red barn.",
    "It rains.",
]
OUTPUT = ["The train stops here.", "Two cats sleep.", "It is raining."]


def scores(lopside, line):
    row = json.loads(lopside(f"compare {line} --json"))["systems"][0]
    return {name: row[name]["score"] for name in row if isinstance(row[name], dict)}


def test_an_empty_line_of_a_further_reference_is_no_reference(lopside, tmp_path):
    second = ["Here the train stops.", "", " "]
    for name, lines in (("first", REFERENCE), ("second", second), ("out", OUTPUT)):
        write_lines(tmp_path / name, lines)
    references = [REFERENCE, [second[0], None, None]]
    metrics = {
        "bleu": sacrebleu.BLEU(),
        "ter": sacrebleu.TER(),
        "chrf": sacrebleu.CHRF(),
        "chrf++": sacrebleu.CHRF(word_order=2),
    }
    expected = {name: m.corpus_score(OUTPUT, references).score for name, m in metrics.items()}
    assert scores(lopside, "first out out --reference second") == pytest.approx(expected)


def test_whole_documents_get_all_scores_but_ter(lopside, tmp_path):
    documents = [" ".join(lines * 200) for lines in (REFERENCE, OUTPUT)]
    write_lines(tmp_path / "reference", documents[:1])
    write_lines(tmp_path / "out", documents[1:])
    found = scores(lopside, "reference out out")
    assert list(found) == ["bleu", "chrf", "chrf++"]
    assert found["bleu"] == pytest.approx(
        sacrebleu.corpus_bleu(documents[1:], [documents[:1]]).score
    )
    assert "too long" in lopside("compare reference out out")


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ('<ref lang="en"><seg id="1">yes</seg></ref>', "has no <hyp>"),
        ('<hyp system="A"><seg id="1">a</seg></hyp><hyp system="B"/>', "the outputs of A, B"),
    ],
)
def test_wmt_xml_is_an_output_only_with_one_system(lopside, tmp_path, parts, message):
    source = '<src lang="de"><seg id="1">ja</seg></src>'
    write_lines(tmp_path / "out.xml", [f"<dataset><doc>{source}{parts}</doc></dataset>"])
    write_lines(tmp_path / "reference", ["yes"])
    assert message in lopside("compare reference out.xml out.xml", status=1)


@pytest.mark.parametrize("mark", ["'", "&apos;"])
def test_a_moses_system_is_read_with_its_own_escapes(lopside, tmp_path, mark):
    write_lines(tmp_path / "table", [f"s{mark} il ||| if he ||| 1"])
    write_lines(tmp_path / "text", ["if he"])
    write_lines(tmp_path / "in", ["s' il", "s&apos; il"])
    lopside("lm train ngram text -o lm.arpa")
    features = [
        "PhraseDictionaryMemory name=T num-features=1 path=table",
        "KENLM name=L path=lm.arpa",
    ]
    write_lines(tmp_path / "moses.ini", ["[feature]", *features, "[weight]", "T= 1", "L= 1"])
    assert lopside("translate -f moses.ini -i in") == "if he\nif he\n"
