"""The tags and quotation marks of a line, and which of them enclose words."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import regex

_VALUE = r"""(?:"[^"]{0,2000}+"|'[^']{0,2000}+'|[^\s"'<>]++)"""
_TAG = regex.compile(
    r"<!--.{0,2000}?-->|<(?<code>code|script|style)\b[^<>]*+>[^<]*+</(?P=code)>"
    r"|<(?<empty>\w++)[^<>]*+>\s*+</(?P=empty)>"
    rf"|<(?<closes>/)?(?<name>[A-Za-z][\w:.-]*+|\d\d?)"
    rf"(?<attributes>(?:\s++[\w:@.-]++(?:\s*+=\s*+{_VALUE})?)*+)\s*+(?<alone>/)?>"
)
_BLOCKS = """address article aside blockquote body br caption dd div dl dt figcaption figure footer
h1 h2 h3 h4 h5 h6 head header hr html li main nav ol option p section seg table tbody td tfoot th
thead title tr ul""".split()  # noqa: SIM905
_VOID = ("img", "input", "wbr")
_INLINE = ("a", "b", "em", "font", "i", "s", "small", "span", "strong", "sub", "sup", "u")

_DOUBLE_QUOTES = regex.compile(
    r'(?|(„)[^„“”"]++([“”"])|(“)[^“”]++(”)|(«)[^«»]++(»)|(»)[^«»]++(«)'
    r'|(?<!\w)(")[^"]++(")(?!\w)|(?<!\w)(&quot;)(?:[^&]|&(?!quot;))++(&quot;)(?!\w))'
)
_SINGLE_QUOTES = regex.compile(r"(?|(?<!\w)(‚)[^‚‘’]++([‘’])|(‹)[^‹›]++(›)|(›)[^‹›]++(‹))")

Role = Literal["verbatim", "opens", "closes", "breaks"]
"""A verbatim span moves as a word does. A break stays in place, between two segments."""


class Span(NamedTuple):
    """A part of a line that the system does not see, and what is written for it."""

    start: int
    end: int
    role: Role
    text: str
    is_quote: bool = False


def tags_in(line: str) -> list[Span]:
    """The line's tags. Those that open and close are well nested."""
    spans: list[Span] = []
    waiting: list[tuple[str, int]] = []  # each open tag's name and number
    for tag in _TAG.finditer(line):
        name = (tag["name"] or "").lower()
        role: Role = "breaks"
        if name in _BLOCKS:
            pass
        elif not name or tag["alone"] or name in _VOID:
            role = "verbatim"
        elif not tag["closes"]:
            waiting.append((name, len(spans)))
            if not (tag["attributes"] or name in _INLINE):
                role = "verbatim"  # a placeholder such as <name>, unless it is closed
        elif waiting and (opener := _last_open(waiting, name)) is not None:
            spans[opener] = spans[opener]._replace(role="opens")
            role = "closes"
        spans.append(Span(tag.start(), tag.end(), role, tag[0]))
    return spans


def _last_open(waiting: list[tuple[str, int]], name: str, deepest: int = 8) -> int | None:
    """The number of the tag that this name closes. Any that were opened since stay unclosed."""
    for depth, (other, number) in enumerate(reversed(waiting[-deepest:]), 1):
        if other == name:
            del waiting[-depth:]
            return number
    return None


def quotes_in(text: str, marks: tuple[str, str]) -> Iterator[tuple[Span, Span]]:
    """Each pair of quotation marks, to be written as `marks`, or as the single ones like them."""
    single = {'"': ("'", "'"), "“": ("‘", "’"), "„": ("‚", "‘")}.get(marks[0], marks)
    for pattern, (opening, closing) in ((_DOUBLE_QUOTES, marks), (_SINGLE_QUOTES, single)):
        for pair in pattern.finditer(text):
            yield (
                Span(pair.start(1), pair.end(1), "opens", opening, is_quote=True),
                Span(pair.start(2), pair.end(2), "closes", closing, is_quote=True),
            )
