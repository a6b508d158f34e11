"""A user's text through exported systems: plain and rescored, of words and of pieces."""

import json
import re
from collections import Counter
from xml.etree import ElementTree

import pytest

from lopside import LopsideError, Translator
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from pipeline.system.export_system import export_system

pytestmark = pytest.mark.slow

VERBATIM = """
https://example.org/der/Brief?a=1&b=2_c#d www.example.org/(x)/y frau.bäcker+1@example.org
@rat_42 @frage@example.org #Brief2031 17.03.2031 2031-03-17 11:45 2/3 4711 A5-0123/2001 %s %(zahl)d
%1$s {0} {{name}} ${frau} #HERR_NAME# <br/> <x/> file_name Kowalczyk 🙂 &nbsp;""".split()  # noqa: SIM905
GLOSSARY = {"Quarktasche": "curd pastry", "alte Mühle": "Old Mill", "ISO 9001:2015": "the norm"}
HARD = [
    "Der Bäcker hat <b>den Brief</b> auf www.example.org/x gekauft. DER LEHRER SIEHT DEN HUND.",
    "<li>Der Lehrer sieht »den Hund« 12 Mal.</li><li>Kowalczyk hat {n} gekauft.</li>",
]


@pytest.fixture(scope="module")
def sentences(raw_corpus):
    return read_lines(raw_corpus / "test.de")[2:]


@pytest.fixture(scope="module")
def exports(build, raw_corpus, tmp_path_factory):
    """Each system's folder, and the lines that its experiment scored."""
    folder = tmp_path_factory.mktemp("survives")
    write_lines(folder / "test.de", HARD)
    write_lines(folder / "test.en", ["The baker has bought it. He sees it.", "He sees the dog."])
    found = {}
    for unit, size in (("words", 0), ("pieces", 120)):
        options = dict(systems="reordered-msd,rescored", subwords=size, rescore_drafts=4)
        results = build(folder / "work", test=str(folder / "test"), **options)
        for row in results["systems"][1:]:
            name = f"{row['name']} of {unit}"
            export_system(folder / "work", folder / name, row["name"])
            found[name] = folder / name, read_lines(folder / "work" / row["translations"][0])
    return found


@pytest.fixture(
    scope="module",
    params=[
        f"{s} of {unit}" for s in ("reordered-msd", "rescored") for unit in ("words", "pieces")
    ],
)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def translator(exports, name):
    return Translator(exports[name][0])


@pytest.fixture(scope="module")
def plain(exports):
    return exports["reordered-msd of words"][0]


def test_the_report_scores_what_the_export_writes(exports, name, translator):
    assert translator.translate(HARD) == exports[name][1]


def test_all_that_is_put_into_a_sentence_survives(translator, sentences, random):
    lines, expected = [], []
    for sentence in sentences * 3:
        words = sentence.removesuffix(".").split()
        items = [*random.choice(VERBATIM, 2).tolist(), str(random.integers(100, 10**6))]
        term = random.choice(list(GLOSSARY))
        for item in (*items, term):
            words.insert(random.integers(1, len(words) + 1), f"{item} und")
        outer = sorted(random.choice(len(words), 2))
        for tag, (first, last) in (("i", [outer[0]] * 2), ("b", outer)):
            words[first] = f'<{tag} id="7">{words[first]}'
            words[last] += f"</{tag}>"
        lines.append(" ".join(words) + ".")
        expected.append([*items, GLOSSARY[term]])
    outputs = translator.translate(lines, glossary=GLOSSARY)
    for line, output, items in zip(lines, outputs, expected, strict=True):
        assert all(output.count(item) >= items.count(item) for item in items), (line, output)
        numbers = [Counter(re.findall(r"\d+", s.replace("9001:2015", ""))) for s in (line, output)]
        assert numbers[0] == numbers[1], (line, output)
        tags = "".join(re.findall(r"</?[bi](?: id=\"7\")?>", output))
        assert ElementTree.fromstring(f"<p>{tags}</p>").find("b/i") is not None, (line, output)


@pytest.mark.parametrize(
    ("line", "translation"),
    [
        ("Der Bäcker hat <b>den Brief</b> gekauft.", "The baker has bought <b>the letter</b>."),
        ("Der Bäcker hat „den Brief“ gekauft.", 'The baker has bought "the letter".'),
        ("Der Bäcker hat »den Brief« gekauft.", 'The baker has bought "the letter".'),
        ("DER BÄCKER HAT DEN BRIEF GEKAUFT.", "THE BAKER HAS BOUGHT THE LETTER."),
        ("Der Bäcker Hat Den Brief Gekauft.", "The Baker Has Bought The Letter."),
        ("Der Bäcker hat den BRIEF gekauft.", "The baker has bought the LETTER."),
        (
            "<p class=x>Der Bäcker.</p> <p>Der Brief.</p>",
            "<p class=x>The baker.</p> <p>The letter.</p>",
        ),
    ],
)
def test_marks_and_capitals_go_with_their_words(plain, line, translation):
    assert Translator(plain).translate([line]) == [translation]


def test_each_sentence_of_a_line_is_translated_alone(translator, sentences):
    assert translator.translate([" ".join(sentences[:4])]) == [
        " ".join(translator.translate(sentences[:4]))
    ]


def test_json_links_the_users_tokens(plain, lopside, tmp_path):
    (tmp_path / "system").symlink_to(plain)
    write_lines(tmp_path / "in", ["Der Bäcker hat den Zork gekauft. Der Brief."])
    write_lines(
        tmp_path / "terms", ["Terms", "English\tnote\tde", 'pastry cook\t"a\tb"\tbäcker', ""]
    )
    found = json.loads(lopside("translate --system system -i in --json --glossary terms"))
    linked = {(found["source"][i], found["target"][j]) for i, j in found["links"]}
    assert {("Bäcker", "pastry cook"), ("gekauft", "bought"), ("Brief", "letter")} <= linked
    assert found["unknown"] == ["Zork"] and found["score"] < 0
    assert "pastry cook" in found["translation"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [(["a\tb", "c d"], "line 2: expected a term"), (["a\tb", "a\tc"], "line 2: 'a' is already")],
)
def test_a_bad_glossary_is_refused_by_its_line(plain, tmp_path, lines, message):
    write_lines(tmp_path / "terms", lines)
    with pytest.raises(LopsideError, match=message):
        Translator(plain, glossary=tmp_path / "terms")
