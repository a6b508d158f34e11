import csv
import io

import pytest

from mtcore.errors import LopsideError
from mtcore.formats.bitext import read_side
from mtcore.formats.links import read_user_links
from tests.helpers import read_bitext, read_translations

SOURCE, TARGET = ["a b", 'c "d", e', "f & g"], ["u v", "w x", "y z"]


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="corpus"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return saved


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("name", ["c.tsv", "c.csv"])
@pytest.mark.parametrize(
    "header", [None, ("id", "German", "English"), ("no", "source", "target"), ("", "de_DE", "eng")]
)
def test_a_spreadsheet_comes_back_as_it_was_saved(saved, quoting, name, header):
    text, rows = io.StringIO(), list(zip(range(3), SOURCE, TARGET, strict=True))
    writer = csv.writer(text, delimiter="," if "csv" in name else "\t", quoting=quoting)
    writer.writerows([header, *rows] if header else rows)
    assert read_bitext(saved(text.getvalue(), name), None, languages=("de", "en")) == (
        SOURCE,
        TARGET,
    )


@pytest.mark.parametrize(
    "lines", [['"Ja."\t"Yes."', "a b\tc d"], ['"Ja\tyes', 'nein"\tno'], ["no\tso", "a b\tc d"]]
)
def test_text_that_only_looks_like_a_spreadsheet_stays_text(saved, lines):
    sides = read_bitext(saved("\n".join(lines)), None, languages=("de", "en"))
    assert list(map("\t".join, zip(*sides, strict=True))) == lines


@pytest.mark.parametrize(
    "header", ["Sentence A\tSentence B", "col_1\tcol_2", "Satz A\tSatz B", "text1\ttext2", "L1\tL2"]
)
def test_a_header_that_names_no_language_is_no_pair(saved, header):
    assert read_bitext(saved(f"{header}\na b\tc d\n"), None) == (["a b"], ["c d"])


@pytest.mark.parametrize(
    "header",
    ["text_en\ttext_de", "en_text\tde_text", "Sentence (en)\tSentence (de)", "tgt_text\tsrc"],
)
def test_a_heading_may_have_more_than_its_language(saved, header):
    path = saved(f"{header}\na b\tc d\n")
    assert read_bitext(path, None, languages=("de", "en")) == (["c d"], ["a b"])


def test_what_could_be_a_header_or_a_pair_is_refused(saved):
    with pytest.raises(LopsideError, match="line 1: 'left right' could be a header"):
        read_bitext(saved("left\tright\na b\tc d\n"), None)


def test_titles_above_a_header_and_notes_beside_it_are_no_text(saved):
    path = saved("My corpus;;\n;;\nde;en;note\na, b;c;x\n;;y\n", "c.csv")
    assert read_bitext(path, None) == (["a, b"], ["c"])


def test_a_stray_tab_is_refused_with_its_line(saved):
    with pytest.raises(LopsideError, match="line 3: expected 2 fields"):
        read_bitext(saved("a b\tc\nd\te\nf\tg\th\n"), None)


def test_a_third_language_needs_a_choice(saved):
    path = saved('{"id": "7", "translation": {"de": "a", "en": "b", "fr": null}}\n')
    assert read_bitext(path, None, languages=("fr", "de")) == ([""], ["a"])
    with pytest.raises(LopsideError, match=r"de, en, fr\. Name the source's language"):
        read_bitext(path, None)


def test_no_external_entity_is_read(saved):
    secret = saved("secret", "other")
    units = '<tuv lang="de"><seg>&x;</seg></tuv><tuv lang="en"><seg>b</seg></tuv>'
    doctype = f'<!DOCTYPE tmx [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
    with pytest.raises(LopsideError, match=r"line 2: not well-formed XML \(undefined entity"):
        read_bitext(saved(f"{doctype}\n<tmx><body><tu>{units}</tu></body></tmx>"), None)
    named = f'<!DOCTYPE tmx SYSTEM "tmx14.dtd"><tmx><tu>{units.replace("&x;", "a")}</tu></tmx>'
    assert read_bitext(saved(named), None) == (["a"], ["b"])


def test_each_translator_is_a_reference(saved):
    def part(tag, language, text):
        return f'<{tag} lang="{language}"><p><seg id="1">{text}</seg></p></{tag}>'

    whole = part("src", "de", "s") + part("ref", "en", "a") + part("ref", "en", "b")
    xml = saved(f"<dataset><doc>{whole}</doc><doc>{part('src', 'de', 'suite')}</doc></dataset>")
    assert read_translations([xml]) == [["a"], ["b"]]
    assert read_bitext(xml, None) == (["s"], ["a"])
    documents = (f'<DOC docid=1 sysid="{n}">\n<seg id=1> {n} & <x> </seg>\n</DOC>\n' for n in "ab")
    sgml = saved(f'<refset setid="x">\n{"".join(documents)}</refset>')
    assert read_translations([sgml]) == [["a & <x>"], ["b & <x>"]]


def test_sgml_references_may_list_their_documents_in_different_orders(saved):
    documents = (f'<doc docid="{d}"><seg>{d}{n}</seg></doc>' for d, n in ("a1", "b1", "b2", "a2"))
    sgml = saved(f"<refset>{''.join(documents)}</refset>")
    assert read_translations([sgml]) == [["a1", "b1"], ["a2", "b2"]]


def test_giza_links_of_the_other_direction_are_turned_round(saved):
    path = saved("# Sentence pair (1) source length 2\nx y z\nNULL ({ 2 }) a ({ 3 }) b ({ 1 })\n")
    assert read_user_links(path, sides=[["ab"]]) == ["0-2 1-0"]
    assert read_user_links(path, sides=[["xyz"]]) == ["0-1 2-0"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c", "deu\teng\tEr kam.\tHe came.\ndeu\teng\tJa\tYes"),
        ("c", "doc1-s1\tEr kam.\tHe came.\ndoc1-s2\tJa\tYes"),
        ("c", "a.de/x\thttp://a.org/y\tEr kam.\tHe came.\na.de/z\ta.org/w\tJa\tYes"),
        ("c", "English (US)\tGerman (Germany)\nHe came.\tEr kam.\nYes\tJa"),
        ("c.csv", "English sentence,German sentence\nHe came.,Er kam.\nYes,Ja"),
        ("c", '{"id": "1", "source": "web", "de": "Er kam.", "en": "He came."}'),
    ],
)
def test_labels_ids_and_urls_are_no_sentences(saved, name, text):
    source, target = read_bitext(saved(text, name), None, languages=("de", "en"))
    assert (source[0], target[0]) == ("Er kam.", "He came.")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.csv.de", "Ja, gut.\nNein, danke."),
        ("c", '{"a": "b"}\n{name} has joined'),
        ("c", "<dataset> is a placeholder"),
        ("c", "# newdoc is a comment"),
    ],
)
def test_plain_text_is_taken_for_no_other_format(saved, name, text):
    assert read_translations([saved(text, name)]) == [text.split("\n")]


def test_regional_variants_stay_apart(saved):
    texts = {"en-US": "dragon", "zh-CN": "龙", "zh-TW": "龍"}
    unit = "".join(f'<tuv lang="{code}"><seg>{text}</seg></tuv>' for code, text in texts.items())
    path = saved(f"<tmx><tu>{unit}</tu></tmx>")
    for code in ("zh-CN", "zh-TW"):
        assert read_bitext(path, None, languages=("en", code.replace("-", "_")))[1] == [texts[code]]


def test_a_systems_output_is_not_the_reference_beside_it(saved):
    xml = "".join(f'<{tag}><seg id="1">{tag}</seg></{tag}>' for tag in ("src", "ref", "hyp"))
    sets = {"srcset": "src", "refset": "ref", "tstset": "hyp"}
    sgml = "".join(f'<{s}><doc docid="a"><seg>{tag}</seg></doc></{s}>' for s, tag in sets.items())
    for text in (f"<dataset><doc>{xml}</doc></dataset>", f"<mteval>{sgml}</mteval>"):
        found = [read_side(saved(text), side) for side in ("source", "target", "output")]
        assert found == [["src"], ["ref"], ["hyp"]]


@pytest.mark.parametrize("place", range(3))
def test_a_column_of_credits_is_passed_over_wherever_it_is(corpus, tmp_path, place, caplog):
    sides = [list(map(" ".join, side[:50])) for side in corpus[:2]]
    columns = [*sides[:place], [f"CC-BY 2.0, from item {k**3}" for k in range(50)], *sides[place:]]
    (tmp_path / "pairs.tsv").write_text("\n".join(map("\t".join, zip(*columns, strict=True))))
    assert list(read_bitext(tmp_path / "pairs.tsv", None)) == sides
    assert "WARNING" not in caplog.text


def test_columns_are_not_chosen_by_their_place_alone(saved):
    with pytest.raises(LopsideError, match=r"columns 1, 2, 3\. Add a header"):
        read_bitext(saved("a book\ta b\tu v\nthe film\tc d\tw x\n", "pairs.tsv"), None)
