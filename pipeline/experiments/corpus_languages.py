"""An experiment's two languages: from its options, its files' suffixes, or a file's header."""

from collections.abc import Sequence
from pathlib import Path

from mtcore.errors import LopsideError, log
from mtcore.formats.bitext import Languages, languages_in
from mtcore.io.download import is_url
from mtcore.io.locations import is_one_file, suffixes_beside
from mtcore.text.languages import is_same_language, language_of_suffix

DEMO_LANGUAGES = ("de", "en")


def corpus_languages(prefix: str, given: Languages, encoding: str) -> Languages:
    """The corpus' two languages. Only a single file that names none can leave one unknown."""
    if all(given):
        return given
    path = Path(prefix).expanduser()
    is_file = not is_url(prefix) and is_one_file(path)
    found = languages_in(path, encoding) if is_file else _suffixes(prefix)
    if is_file and not found:
        return given
    source, target = _choose(found, given)
    if is_file and len(found) == 2 and not (source or target):
        source, target = found
    if not (source and target):
        remedy = "Check the prefix, and give --source-lang and --target-lang"
        raise LopsideError(f"{prefix} {_has(found)}. {remedy}.")
    log.info("Translating from %s to %s, as %s suggests", source, target, prefix)
    return source, target


def target_suffix(prefix: str, source: str) -> str:
    """The suffix of the one side that an experiment on word order needs."""
    found = _suffixes(prefix)
    if target := _choose(found, (source or None, None))[1]:
        return target
    raise LopsideError(f"{prefix} {_has(found)}. Check the prefix, and give --target-lang.")


def _has(found: Sequence[str]) -> str:
    return f"has text in {', '.join(found)}" if found else "has no files named by a language"


def _suffixes(prefix: str) -> Sequence[str]:
    """The languages of a prefix's files. A server's cannot be listed, so they are the demo's."""
    if is_url(prefix):
        return DEMO_LANGUAGES
    if not (suffixes := suffixes_beside(prefix)):
        raise LopsideError(
            f"There is no file {prefix}.de, or of any other language. Check the prefix."
        )
    return list(filter(language_of_suffix, suffixes))


def _choose(found: Sequence[str], given: Languages) -> Languages:
    """The source and the target among the languages that were found.

    A side gets the only language that is left. Among several, English is the target.
    """

    def choose(other: str | None, usual: str) -> str | None:
        left = [code for code in found if not (other and is_same_language(code, other))]
        likely = left if len(left) == 1 else [c for c in left if is_same_language(c, usual)]
        return likely[0] if len(likely) == 1 else None

    target = given[1] or choose(given[0], DEMO_LANGUAGES[1])
    return given[0] or choose(target, DEMO_LANGUAGES[0]), target
