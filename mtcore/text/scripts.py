"""What a text's script shows: whether its words have spaces between them, and its language."""

import regex

_LANGUAGE_OF_SCRIPT = {
    "Han": "zh",
    "Hiragana": "ja",
    "Katakana": "ja",
    "Thai": "th",
    "Lao": "lo",
    "Khmer": "km",
    "Myanmar": "my",
    "Tibetan": "bo",
}
UNSPACED = (*dict.fromkeys(_LANGUAGE_OF_SCRIPT.values()), "dz")
"""The languages that are written without spaces."""

_CHARACTER = "[" + "".join(rf"\p{{scx={script}}}" for script in _LANGUAGE_OF_SCRIPT) + "]"
_RUN = regex.compile(f"{_CHARACTER}+")
_GAP = regex.compile(rf"(?<={_CHARACTER}|[\uff01-\uff60]) | (?={_CHARACTER}|[\uff01-\uff60])")
_GAP_INSIDE = regex.compile(f"{_CHARACTER} +{_CHARACTER}")
_LETTERS_TO_TELL_BY = 20_000
_LEAST_KANA = 0.05

LONGEST_MEAN_WORD = 8


def language_of_script(text: str) -> str | None:
    """The language, if most of the text is in a script that points to only one."""
    text = text[:_LETTERS_TO_TELL_BY]
    if text.isascii():
        return None
    counts = dict.fromkeys((*UNSPACED, "ko"), 0)
    for script, language in (*_LANGUAGE_OF_SCRIPT.items(), ("Hangul", "ko")):
        counts[language] += len(regex.findall(rf"\p{{{script}}}", text))
    if counts["ja"] > _LEAST_KANA * counts["zh"]:  # Japanese has Han characters too
        counts["ja"] += counts.pop("zh")
    commonest = max(counts, key=counts.__getitem__)
    return commonest if 3 * counts[commonest] > sum(map(str.isalpha, text)) else None


def is_unsegmented(text: str, longest_mean_word: int = LONGEST_MEAN_WORD) -> bool:
    """Whether its runs of an unspaced script have more letters than words would."""
    runs = [] if text.isascii() else _RUN.findall(text)
    return sum(map(str.isalpha, "".join(runs))) > longest_mean_word * len(runs)


def has_gap_inside(text: str) -> bool:
    """Whether a space stands between two characters of an unspaced script."""
    return bool(_GAP_INSIDE.search(text))


def unsegmented(line: str) -> str:
    """The line without the spaces that such a script does not write."""
    return _GAP.sub("", line)
