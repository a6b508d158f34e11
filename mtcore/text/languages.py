"""Language codes and names, and the letter case of each language."""

from contextlib import suppress
from functools import cache

from mtcore.errors import log

UNKNOWN = "und"
WITH_DOTLESS_I = ("tr", "az")

_FILE_SUFFIXES = ("src", "tgt", "trg")  # which are also the codes of small languages
_THREE_LETTERS = ("mni", "tdt")  # the tokeniser has rules for these


@cache
def find_language(label: str) -> str | None:
    """`fr` for `fra`, `FR`, `fr-CA`, `fra_Latn`, `French` or `français`."""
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


def is_same_language(label: str, other: str) -> bool:
    first, second = (find_language(text) or text.strip().lower() for text in (label, other))
    return first == second


@cache
def language_of(code: str) -> str:
    """The language whose rules apply to text with this code, or `UNKNOWN`."""
    language = find_language(code)
    language = "zh" if language == "yue" else language
    if language and (len(language) == 2 or language in _THREE_LETTERS):
        return language
    log.warning(
        "Lopside has no rules for the language %r. In their place it uses the tokeniser's general "
        "rules, English abbreviations, and 13a for BLEU.",
        code,
    )
    return UNKNOWN


def lower(text: str, language: str | None) -> str:
    if language and language_of(language) in WITH_DOTLESS_I:
        text = text.replace("I\N{COMBINING DOT ABOVE}", "i").replace("İ", "i").replace("I", "ı")
    return text.lower()


def capitalised(word: str, language: str | None) -> str:
    is_dotted = word[0] == "i" and language and language_of(language) in WITH_DOTLESS_I
    return ("İ" if is_dotted else word[0].upper()) + word[1:]
