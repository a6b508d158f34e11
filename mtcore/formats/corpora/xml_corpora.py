"""TMX, and WMT's test sets in XML and in SGML. No external entity is ever fetched."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers.expat import ErrorString

from mtcore.errors import LopsideError, line_error, log
from mtcore.formats.corpora.columns import Column, Side, one_line
from mtcore.text.languages import find_language

_ROOT = re.compile(
    r"\s*+(?:<[?!][^\[>]*+(?:\[.*?\]\s*)?>\s*+)*+<(tmx|dataset|mteval|(?:src|ref|tst)set)[\s>]",
    re.DOTALL | re.IGNORECASE,
)
_SGML = re.compile(
    r"<(doc|(?:src|ref|tst)set)\b([^>]*)>|<seg\b[^>]*?(?:/>|>(.*?)</seg>)", re.S | re.I
)
_ATTRIBUTE = re.compile(r"""(\w+)\s*=\s*["']?([^"'\s>]*)""")
_ENTITY = re.compile(r"&#?\w+;")
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_FORMATTING = ("bpt", "ept", "it", "ph", "ut")  # TMX elements that hold the original's markup


def root_of(start: str) -> str | None:
    """The name of the root element, if the text begins as one of these formats does."""
    return found[1].lower() if (found := _ROOT.match(start)) else None


def read_markup(lines: Sequence[str], root: str, name: object) -> list[Column]:
    text = "\n".join(lines).lstrip()
    if root in ("tmx", "dataset"):
        columns = (_tmx if root == "tmx" else _wmt_xml)(_parse(text, name), name)
    else:
        columns = _sgml(text, name)
    if not columns:
        raise LopsideError(f"{name} has no <seg> of text. Check that it is the right file.")
    return columns


def _parse(text: str, name: object) -> Element:
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        problem = f"not well-formed XML ({ErrorString(error.code)})"
        raise line_error(
            name, error.position[0], f"{problem}. Fix it, or export it again."
        ) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def _tmx(root: Element, name: object) -> list[Column]:
    """The header's source language comes first. A unit that lacks a language has an empty line."""

    def language(code: str) -> str:
        return find_language(code) or code

    units = [
        {language(v.get(_LANGUAGE) or v.get("lang", "")): v.find("seg") for v in unit.iter("tuv")}
        for unit in root.iter("tu")
    ]
    source = [language(header.get("srclang", "")) for header in root.iter("header")]
    codes = dict.fromkeys(code for unit in units for code in unit)
    return [
        Column([one_line("".join(_words(unit.get(code)))) for unit in units], code)
        for code in sorted(codes, key=lambda code: code not in source)
    ]


def _words(element: Element | None) -> Iterator[str]:
    if element is not None and element.tag not in _FORMATTING:
        yield element.text or ""
        for child in element:
            yield from _words(child)
            yield child.tail or ""


def _wmt_xml(root: Element, name: object) -> list[Column]:
    """The source, and each translator's reference. Documents that lack references are left out."""
    documents = list(root.iter("doc"))
    kind = next((tag for tag in ("ref", "hyp") if root.find(f".//{tag}") is not None), "src")
    kept = [document for document in documents if document.find(kind) is not None]
    if len(kept) < len(documents):
        log.warning(
            "%s: leaving out %d documents with no <%s>", name, len(documents) - len(kept), kind
        )
    columns = defaultdict[tuple[str | None, Side, int], list[str]](list)
    for document in kept:
        ids = [seg.get("id") for seg in next(iter(document.findall("src") or document)).iter("seg")]
        for tag in dict.fromkeys(("src", kind)):
            for rank, part in enumerate(document.findall(tag)):
                texts = {
                    seg.get("id"): one_line("".join(seg.itertext())) for seg in part.iter("seg")
                }
                side: Side = "source" if tag == "src" else "target"
                columns[part.get("lang"), side, rank] += [texts.get(key, "") for key in ids]
    size = max(map(len, columns.values()), default=0)
    return [Column(lines, *key[:2]) for key, lines in columns.items() if len(lines) == size]


def _sgml(text: str, name: object) -> list[Column]:
    """A column for each `sysid`. These files are seldom well-formed: `&` and `<` may be text."""
    columns, system = defaultdict[tuple[str, str], list[str]](list), {"refid": "", "sysid": ""}
    for match in _SGML.finditer(text):
        if match[1]:
            system |= dict(_ATTRIBUTE.findall(match[2].lower()))
        elif "<seg " in (segment := match[3] or ""):
            line = text.count("\n", 0, match.start()) + 1
            raise line_error(name, line, "a <seg> is never closed. Add its </seg>.")
        else:
            plain = _ENTITY.sub(lambda entity: html.unescape(entity[0]), segment)
            columns[system["refid"], system["sysid"]].append(one_line(plain))
    if len(set(map(len, columns.values()))) > 1:  # each document has its own translator
        return [Column([line for lines in columns.values() for line in lines])]
    return [
        Column(lines, side="target" if len(columns) > 1 else None) for lines in columns.values()
    ]
