"""The files that translators have: spreadsheets, PO, XLIFF, JSON arrays, and what is refused."""

import gzip
import json
import zipfile

import openpyxl
import pytest

from lopside import LopsideError
from mtcore.formats.links import read_user_links
from mtcore.formats.nbest_files import read_nbest
from mtcore.formats.treebank import read_trees
from mtcore.io import reading
from mtcore.io.writing import write_lines
from tests.helpers import read_bitext, read_translations

GERMAN = ["Der Zug hält hier.", "Salz & Brot für {n} Gäste"]
ENGLISH = ["The train stops here.", "Salt & bread for {n} guests"]
PO = """# A comment.
msgid ""
msgstr "Language: en\\n"

msgctxt "sign"
msgid "Der Zug "
"hält hier."
msgstr "The train stops here."

msgid "Salz & Brot für {n} Gäste"
msgstr "Salt & bread for {n} guests"

#~ msgid "alt"
#~ msgstr "old"
"""
XLIFF_1 = """<?xml version="1.0"?><!-- [a] -> b -->
<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file source-language="de" target-language="en">
<trans-unit><source>Der Zug hält <g id="1">hier</g>.</source><note>n</note>
<target>The train stops <bpt>&lt;b></bpt>here.</target><alt-trans><target>x</target></alt-trans>
</trans-unit><trans-unit translate="no"><source>code</source></trans-unit>
<trans-unit><source>Salz &amp; Brot für <ph>{n}</ph> Gäste</source>
<target>Salt &amp; bread for <x equiv-text="{n}"/> guests</target></trans-unit></file></xliff>"""
XLIFF_2 = """<xliff version="2.0" srcLang="de" trgLang="en"><file><unit>
<segment><source>Der Zug hält <pc>hier</pc>.</source>
<target>The train stops here.</target></segment>
<ignorable><source> </source></ignorable><segment><source>Salz &amp; Brot für <ph disp="{n}"/> Gäste
</source><target>Salt &amp; bread for {n} guests</target></segment></unit></file></xliff>"""
RECORDS = [{"translation": {"de": de, "en": en}} for de, en in zip(GERMAN, ENGLISH, strict=True)]
TEXTS = {
    "PO": PO,
    "XLIFF 1.2": XLIFF_1,
    "XLIFF 2": XLIFF_2,
    "JSON": json.dumps(RECORDS),
    "indented JSON": json.dumps(RECORDS, indent=2),
}


@pytest.fixture
def given(tmp_path):
    return tmp_path / "given"


def spreadsheet(path, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_format_gives_its_pairs(given, name, encoding):
    given.write_bytes(TEXTS[name].replace("\n", "\r\n").encode(encoding))
    for languages in ((None, None), ("de", "en")):
        assert read_bitext(given, None, languages=languages) == (GERMAN, ENGLISH)
    assert read_translations([given]) == [ENGLISH]


def test_a_spreadsheets_header_chooses_its_columns_on_every_sheet(given):
    header = ["No.", "English", "German"]
    rows = [[k, en, de] for k, (en, de) in enumerate(zip(ENGLISH, GERMAN, strict=True))]
    spreadsheet(given, [header, rows[0], [], [7, 2031, 2031]], [header, rows[1]], [["Notes"]])
    found = read_bitext(given, None, languages=("de", "en"))
    assert found == ([GERMAN[0], "2031", GERMAN[1]], [ENGLISH[0], "2031", ENGLISH[1]])


def test_a_stray_cell_far_away_is_refused(given):
    book = spreadsheet(given, [["de", "en"]])
    book.worksheets[1]["XFD900000"] = "x"
    book.save(given)
    with pytest.raises(LopsideError, match="up to column XFD"):
        read_bitext(given, None)


def test_a_fuzzy_message_is_untranslated_and_a_plural_is_a_pair(given):
    plural = 'msgid "a"\nmsgid_plural "as"\nmsgstr[0] "b"\nmsgstr[1] "bs"\n'
    given.write_text(f'#, fuzzy\nmsgid "x"\nmsgstr "y"\n\n{plural}')
    assert read_bitext(given, None) == (["x", "a", "as"], ["", "b", "bs"])


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"%PDF-1.4\n\xe2\xe3", "a PDF document"),
        (b"PAR1\x15\x04\x15\xff", "a Parquet table"),
        (b"1\n00:00:02,500 --> 00:00:05,000\nJa.\n", "SRT subtitles"),
        (b"WEBVTT\n\n", "WebVTT subtitles"),
        (b'<?xml version="1.0"?>\n<resources/>\n', "XML of another kind"),
        (b'{\n  "yes": "ja"\n}\n', "one JSON object"),
    ],
)
def test_another_kind_of_file_is_refused_by_name(given, content, kind):
    given.write_bytes(content)
    for read in (lambda: read_bitext(given, None), lambda: read_translations([given])):
        with pytest.raises(LopsideError, match=kind) as raised:
            read()
        assert "encoding" not in str(raised.value)


@pytest.mark.parametrize(("name", "kind"), [("a.zip", "a zip archive"), ("a.docx", "a Word")])
def test_an_archive_is_refused_by_name(tmp_path, name, kind):
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        archive.writestr("word/document.xml", "x")
    with pytest.raises(LopsideError, match=kind):
        read_bitext(tmp_path / name, None)


def test_markup_on_one_long_line_and_a_wide_cell_are_read(tmp_path, given):
    unit = '<tu><tuv lang="en-GB"><seg>yes</seg></tuv><tuv lang="de-DE"><seg>ja</seg></tuv></tu>'
    given.write_text(f'<tmx><header srclang="DE-DE"/><body>{unit * 20_000}</body></tmx>')
    assert read_bitext(given, None) == (["ja"] * 20_000, ["yes"] * 20_000)
    write_lines(tmp_path / "wide.csv", ["de,en", f"{'ja ' * 50_000},yes"])
    assert read_translations([tmp_path / "wide.csv"]) == [["yes"]]


def test_too_many_lines_are_refused(given, monkeypatch):
    monkeypatch.setattr(reading, "_MAX_LINES", 1000)
    given.write_bytes(gzip.compress(b"\n" * 1_000_000))
    with pytest.raises(LopsideError, match="over 1,000 lines"):
        read_translations([given])


def test_an_unclosed_segment_is_named_by_its_line(given):
    given.write_text('<refset>\n<doc docid="1">\n' + '<seg id="1">a word\n' * 10_000)
    with pytest.raises(LopsideError, match="line 3: a <seg> is never closed"):
        read_translations([given])


@pytest.mark.parametrize(
    "lines",
    [
        ["a b\tx y\t0-0 1?1", "c\tz\t"],
        ["a b ||| x y ||| 0-0 1?1", "c ||| z |||"],
        ["0\t0-0 1?1", "1"],
        ["17 0-0 1?1", "18 "],
        ["7 1 1", "7 2 2 P 0.5", "9 1 0 S"],
    ],
)
def test_each_form_of_gold_links_is_read(given, lines):
    write_lines(given, lines)
    assert [line.strip() for line in read_user_links(given)] == ["0-0 1?1", ""]


@pytest.mark.parametrize("scores", [[0.5, 0.7], [[0.5], [0.7]]])
def test_sockeyes_ids_count_from_1_and_its_scores_are_costs(lopside, given, scores):
    record = {"sentence_id": 1, "translation": "a", "translations": ["a", "b"], "scores": scores}
    write_lines(given, [json.dumps(record)])
    (entries,) = read_nbest(given)
    assert [(entry.text, entry.total) for entry in entries] == [("a", -0.5), ("b", -0.7)]
    assert len(lopside("nbest pool given").splitlines()) == 2


@pytest.mark.parametrize("blank_lines", [0, 1, 4])
def test_a_file_of_candidates_becomes_lists(lopside, given, blank_lines):
    write_lines(given, [*"abacde", *[""] * blank_lines])
    lopside("nbest pool given --per-source 3 -o lists")
    assert lopside("nbest rerank -i lists") == "a\nc\n"


@pytest.mark.parametrize("blank_lines", [0, 1])
def test_candidates_that_fill_no_whole_list_are_refused(lopside, given, blank_lines):
    write_lines(given, [*"abacde", *[""] * blank_lines])
    assert "no multiple of 4" in lopside("nbest pool given --per-source 4", status=1)


def test_conllu_plus_keeps_each_column_with_its_word():
    heading = "# global.columns = ID UPOS FORM HEAD EX:NOTE"
    lines = [heading, "1\tPRON\twir\t2\tx", "2\tVERB\tgehen\t0\ty", "", "1\tINTJ\tja\t0\tz"]
    first, second = read_trees(lines, "trees")
    assert first.lines([1, 0]) == [heading, "1\tVERB\tgehen\t0\ty", "2\tPRON\twir\t1\tx", ""]
    assert (second.forms, second.tags) == (["ja"], ["INTJ"])
