"""Language codes and names, and the letter case of each language."""

import re
from contextlib import suppress
from functools import cache
from pathlib import PurePath

UNKNOWN = "und"
WITH_DOTLESS_I = ("tr", "az")

_FILE_SUFFIXES = ("src", "tgt", "trg")  # which are also the codes of small languages
_KINDS_OF_FILE = """bin bpe csv dev hyp log low lop mt out pos raw ref sgm spm tab tag tmp tmx tok
tst tsv txt val xml zst""".split()  # noqa: SIM905
_THREE_LETTERS = ("mni", "tdt")  # the tokeniser has rules for these
COMMON = frozenset("ar cs de en es fi fr hi it ja ko nl pl pt ro ru sv tr uk zh".split())  # noqa: SIM905
"""Codes that are their own standard form, and spare a translator a tenth of its time to start."""


@cache
def find_language(label: str) -> str | None:
    """`fr` for `fra`, `FR`, `fr-CA`, `fra_Latn`, `French` or `français`."""
    if label in COMMON:
        return label
    import langcodes  # slow to import

    label = label.strip()
    if label.lower() in _FILE_SUFFIXES:
        return None
    with suppress(ValueError):
        language = langcodes.Language.get(label)
        if langcodes.Language.make(language.language).is_valid():
            return language.prefer_macrolanguage().language
    with suppress(LookupError):
        return langcodes.find(label).language if label.isalpha() and len(label) > 3 else None
    return None


def language_of_suffix(suffix: str) -> str | None:
    """The suffix, if it is a language's code and not a kind of file such as `txt`."""
    is_code = suffix.lower() not in _KINDS_OF_FILE and len(re.split("[-_]", suffix)[0]) <= 3
    return suffix if is_code and find_language(suffix) else None


def language_of_file(name: str | PurePath) -> str | None:
    """`de` for `train.de`, `train.de.gz` and `train.de-en.de.txt`. A pair's name is no language."""
    suffixes = (suffix[1:] for suffix in reversed(PurePath(name).suffixes))
    single = (suffix for suffix in suffixes if not re.fullmatch("[a-z]{2,3}-[a-z]{2,3}", suffix))
    return next(filter(None, map(language_of_suffix, single)), None)


def is_same_language(label: str, other: str) -> bool:
    first, second = (find_language(text) or text.strip().lower() for text in (label, other))
    return first == second


@cache
def language_of(code: str | None) -> str:
    """The language whose rules apply to text with this code, or `UNKNOWN`."""
    language = code and find_language(code)
    language = "zh" if language == "yue" else language
    if language and (len(language) == 2 or language in _THREE_LETTERS):
        return language
    return UNKNOWN


def lower(text: str, language: str | None) -> str:
    if language and language_of(language) in WITH_DOTLESS_I:
        text = text.replace("I\N{COMBINING DOT ABOVE}", "i").replace("İ", "i").replace("I", "ı")
    return text.lower()


def upper(text: str, language: str | None) -> str:
    is_dotted = language and language_of(language) in WITH_DOTLESS_I
    return (text.replace("i", "İ") if is_dotted else text).upper()


def capitalised(word: str, language: str | None) -> str:
    is_dotted = word[0] == "i" and language and language_of(language) in WITH_DOTLESS_I
    return ("İ" if is_dotted else word[0].upper()) + word[1:]
