import unicodedata
from pathlib import Path

import pytest
import regex
import sacrebleu
from sacremoses import MosesTokenizer

import lopside
from mtcore.errors import LopsideError
from mtcore.io.reading import read_lines
from mtcore.text import languages
from mtcore.text.habits import Habits
from mtcore.text.languages import language_of_file
from third_party import moses_tokenizer
from third_party.moses_tokenizer import detokenize, tokenize
from third_party.preparation import Preparation
from third_party.sacrebleu_scoring import Scoring, ScoringRules

CASES = Path(__file__).parents[2] / "reference/cases"


@pytest.mark.parametrize("code", ["fra", "fre", "FR", "fr-CA", "fr_CA", "fra_Latn", "French"])
def test_any_code_of_french_gets_its_rules(code, caplog):
    assert tokenize("L'homme, M. Roy.", code) == ["L'", "homme", ",", "M.", "Roy", "."]
    assert not caplog.text


def test_an_unknown_code_gets_the_general_rules():
    assert tokenize("l'homme, oui", "xx") == ["l'homme", ",", "oui"]


@pytest.mark.parametrize(
    ("name", "language"),
    [
        ("a.de", "de"),
        ("v7.de-en.en.gz", "en"),
        ("a.tok.hch.txt", "hch"),
        ("a.de-en.tsv", None),
        ("de", None),
    ],
)
def test_a_file_shows_its_language_by_a_suffix(name, language):
    assert language_of_file(name) == language


@pytest.mark.parametrize("language", ["de", "en", "fr", "hi", "xx"])
@pytest.mark.parametrize(
    "word",
    [unicodedata.normalize("NFD", word) for word in ("Bäcker", "한국어", "Việt")]
    + ["Bä\xadcker", "क्\u200dष", "किताबें", "می\u200cخوانیم", "שָׁלוֹם", "ꯃꯤꯇꯩ", "𞤀𞤣𞤤𞤢𞤥", "👩\u200d🔬"],
)
def test_no_word_is_cut_inside(language, word):
    assert tokenize(f"({word}, {word})", language) == ["(", word, ",", word, ")"]


@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("en", "It’s the dogs’ “best” day, ‘they’ say, isn't it?"),
        ("fr", "C’est l’homme qu'on a vu, l’e\u0301te\u0301."),
        ("uk", "Моя сім'я та п’ять котів."),
        ("tr", "İstanbul'da, değil mi?"),
        ("it", "Un po’ di più."),
        ("en", "Back in the ’90s."),
        ("uz", "Men o‘zbek tilida."),
        ("hi", "यह किताब है।"),
        ("fa", "سلام، خوبی؟"),
        ("ja", "太郎は東京へ行く。"),
        ("ca", "El col·legi d'aquí."),
        ("ja", "私は東京でPythonの本を読みます。"),
        ("zh", "我今天在北京读了3本书。"),
    ],
)
def test_a_line_comes_back_as_it_went_in(language, line):
    tokens = tokenize(line, language)
    assert len(tokens) > len(line.split()) and detokenize(tokens, language) == line


def test_plain_text_is_cut_as_sacremoses_cuts_it(random):
    pieces = [*'aZé1 ,.-"(€…\t\xa0\x01я', "Mr.", "...", "it's", " ", " "]
    for language in ("en", "fr"):
        theirs = MosesTokenizer(language)
        for _ in range(300):
            line = "".join(random.choice(pieces, 12))
            assert tokenize(line, language) == theirs.tokenize(line, escape=False)


def test_text_without_spaces_is_segmented_or_refused():
    assert tokenize("猫が好き。", "ja") == ["猫", "が", "好き", "。"]
    assert tokenize("山田 太郎は行く", "ja")[:3] == ["山田", "太郎", "は"]
    assert tokenize("東京都 に 行く", "ja") == ["東京都", "に", "行く"]
    with pytest.raises(LopsideError, match=r"no segmenter for th\. Segment the text"):
        tokenize((CASES / "words.th").read_text().replace(" ", ""), "tha")


@pytest.mark.parametrize("language", ["tr", "aze"])
def test_turkish_has_its_own_letter_case(language):
    (line,) = read_lines(CASES / "words.tr")
    lowered = Preparation(language, casing="lower").recase(line.split())
    assert lowered == ["izmir", "ırmağı", "ılık", "ve", "ince", "akar"]
    scoring = Scoring([[line]], ScoringRules(True, "13a", language))
    assert scoring.statistics([" ".join(lowered)], ["ter"])["ter"].tolist() == [[0, 6]]
    cased = Preparation(language, habits=Habits([""]))
    cased = cased.with_casing([["Bu", "ince", "ve", "ılık"]], "true")
    for first, true in (("İnce", "ince"), ("Ilık", "ılık")):
        assert (cased.recase([first]), cased.decode([true])) == ([true], [first])


@pytest.mark.parametrize(
    ("language", "reference", "output"),
    [
        ("zho", "我今天在北京读了三本书。", "我昨天在北京读了三本书。"),
        ("ja", "私は東京で本を読みます。", "私は東京で本を買います。"),
    ],
)
def test_bleu_follows_the_target_language(language, reference, output):
    (row,) = lopside.compare([reference], {"a": [output]}, target_lang=language)
    expected = sacrebleu.BLEU(trg_lang=language[:2]).corpus_score([output], [[reference]]).score
    assert row["bleu"]["score"] == pytest.approx(expected) and expected > 30
    assert lopside.compare([reference], {"a": [output]}) == [row]


def test_compare_takes_several_references_and_runs():
    first, second = ["a b c d"], ["w x y z"]
    (row,) = lopside.compare([first, second], {"a": [first, second]})
    assert row["bleu"]["runs"] == pytest.approx([100, 100])
    for reference, systems in [("a", {"a": first}), (first, [first]), (first, {"a": [None]})]:
        with pytest.raises(LopsideError, match="Give"):
            lopside.compare(reference, systems)


@pytest.mark.parametrize("language", ["en", "fr", "cs", "fi", "it", "ko", "ja", None])
@pytest.mark.parametrize("was_raw", [True, False])
def test_plain_lines_are_detokenised_as_by_moses_rules(random, monkeypatch, language, was_raw):
    words = ["a", "s", "Él", "li", "mail-x", "-", ",", ".", "ſ"]
    lines = [random.choice(words, size).tolist() for size in random.integers(1, 7, 100)]
    quick = [detokenize(tokens, language, was_raw) for tokens in lines]
    monkeypatch.setattr(moses_tokenizer, "_WORDS_AND_STOPS", regex.compile("(?!)"))
    assert quick == [detokenize(tokens, language, was_raw) for tokens in lines]


@pytest.mark.parametrize("was_raw", [True, False])
def test_korean_words_keep_their_spaces_in_any_language(was_raw):
    assert detokenize(["Ask", "김", "민수", "!"], "en", was_raw) == "Ask 김 민수!"


def test_the_common_codes_are_their_own_standard_form():
    assert all(languages.find_language(code.upper()) == code for code in languages.COMMON)
