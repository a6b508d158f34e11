"""Find all that a system must not see of a line, and take it out."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import regex

from mtcore.protection import verbatim
from mtcore.protection.glossary import Glossary
from mtcore.protection.markup import Span, quotes_in, tags_in
from mtcore.protection.stand_ins import MASK
from mtcore.protection.text_rules import TextRules

_SIGN = regex.compile(rf"""[<"„“«»‚‹›_]|\d[\s.,:–-]\d|{verbatim.ADDRESS_SIGN.pattern}""", regex.I)
"""Every span but a glossary's term has one of these."""
_FOUND = "\0"  # hides a span from later searches
_GLUE = regex.compile(r"[/:.,_|=+-]?")


class Bare(NamedTuple):
    """A line with a `MASK` for each verbatim span, and with no other span."""

    text: str
    places: list[int]  # of each span in the text


def spans_in(line: str, rules: TextRules, glossary: Glossary | None = None) -> list[Span]:
    """The line's spans, in order. Those that open and close are well nested."""
    if not _SIGN.search(line):
        return list(glossary.find(line)) if glossary else []
    spans = tags_in(line)
    if spans:
        spans += _matches(verbatim.ESCAPE, _hidden_addresses(_hidden(line, spans)))
    spans = _joined(line, spans + _addresses(_hidden(line, spans)))
    spans += glossary.find(_hidden(line, spans)) if glossary else ()
    spans += (s for s in _matches(verbatim.IDENTIFIER, _hidden(line, spans)) if _is_new(s, rules))
    for span in _matches(verbatim.NUMBER, _hidden(line, spans)):
        spans.append(span._replace(text=rules.source_marks.rewrite(span.text, rules.target_marks)))
    return _with_quotes(sorted(spans), quotes_in(_hidden(line, spans), rules.quotation))


def bare(line: str, spans: list[Span]) -> Bare:
    text = ""
    places = []
    end = 0
    last_role = None
    for span in spans:
        text += line[end : span.start]
        places.append(len(text))
        touches = (last_role, span.role, end) == ("closes", "opens", span.start)
        text += MASK if span.role == "verbatim" else " " * (span.role == "breaks" or touches)
        end, last_role = span.end, span.role
    return Bare(text + line[end:], places)


def _addresses(text: str) -> list[Span]:
    has_sign = verbatim.ADDRESS_SIGN.search(text)
    return _matches(verbatim.ADDRESS_OR_PLACEHOLDER, text) if has_sign else []


def _hidden_addresses(text: str) -> str:
    return _hidden(text, _addresses(text))


def _is_new(span: Span, rules: TextRules) -> bool:
    """Some corpora join the syllables of a word by underscores."""
    return rules.words is not None and not rules.knows(span.text)


def _matches(pattern: regex.Pattern[str], text: str) -> list[Span]:
    found = pattern.finditer(text)
    return [Span(m.start(), m.end(), "verbatim", m[0]) for m in found if _FOUND not in m[0]]


def _hidden(line: str, spans: Iterable[Span]) -> str:
    parts = list[str]()
    end = 0
    for span in sorted(spans):
        parts += line[end : span.start], _FOUND * (span.end - span.start)
        end = span.end
    return "".join(parts) + line[end:]


def _joined(line: str, spans: list[Span]) -> list[Span]:
    """The spans, with one for verbatim neighbours such as `%d/%d`."""
    joined: list[Span] = []
    for span in sorted(spans):
        last = joined[-1] if joined else None
        if (
            last
            and last.role == span.role == "verbatim"
            and _GLUE.fullmatch(line, last.end, span.start)
        ):
            joined[-1] = last._replace(end=span.end)
        else:
            joined.append(span)
    return [span._replace(text=line[span.start : span.end]) for span in joined]


def _with_quotes(spans: list[Span], quotes: Iterator[tuple[Span, Span]]) -> list[Span]:
    """The spans, and the pairs of quotation marks that cross no other pair."""
    closer_of = dict(quotes)
    opener_of = {closer: opener for opener, closer in closer_of.items()}
    merged = sorted([*spans, *closer_of, *opener_of])
    waiting: list[Span] = []
    nested = set[Span]()
    for span in merged:
        if span.role == "opens":
            waiting.append(span)
        elif span.role == "closes" and not span.is_quote:
            while waiting.pop().is_quote:
                pass
        elif span.role == "closes" and waiting and waiting[-1] == opener_of[span]:
            nested |= {waiting.pop(), span}
    return [span for span in merged if not span.is_quote or span in nested]
