"""TMX, XLIFF, and WMT's test sets in XML and in SGML. No external entity is ever fetched."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers.expat import ErrorString

from mtcore.errors import LopsideError, line_error, log
from mtcore.formats.corpora.columns import Column, Side, one_line
from mtcore.formats.corpora.xliff import xliff_columns
from mtcore.text.languages import find_language

_ROOT = re.compile(
    r"\s*+(?:(?:<!--.*?-->|<\?[^>]*+>|<![^\[>]*+(?:\[.*?\]\s*)?>)\s*+)*+"
    r"<(?:\w+:)?(tmx|xliff|dataset|mteval|(?:src|ref|tst)set)(?:\s[^<>]*+)?>\s*+(?:<|$)",
    re.DOTALL | re.IGNORECASE,
)
_SGML = re.compile(
    r"<(doc|(?:src|ref|tst)set)\b([^<>]*+)>"
    r"|<seg\b[^<>]*?(?:/>|>((?:[^<]++|<(?!/?seg[\s>]))*+)(</seg>)?)",
    re.IGNORECASE,
)
_DOCUMENT_ID = re.compile(r"""\bdocid\s*=\s*("[^"]*"|'[^']*'|[^\s>]*)""")
_ENTITY = re.compile(r"&#?\w+;")
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_SIDES: dict[str, Side] = {"src": "source", "ref": "target", "hyp": "output"}
_SETS: dict[str, Side] = {"srcset": "source", "refset": "target", "tstset": "output"}
_FORMATTING = ("bpt", "ept", "it", "ph", "ut")  # TMX elements that hold the original's markup


def root_of(start: str) -> str | None:
    """The name of the root element, if the text begins as one of these formats does."""
    return found[1].lower() if (found := _ROOT.match(start)) else None


def read_markup(lines: Sequence[str], root: str, name: object) -> list[Column]:
    text = "\n".join(lines).lstrip()
    readers = {"tmx": _tmx, "dataset": _wmt_xml, "xliff": xliff_columns}
    try:
        columns = readers[root](_parse(text, name), name) if root in readers else _sgml(text, name)
    except RecursionError:
        raise LopsideError(f"{name} has markup nested too deeply. Export it again.") from None
    if not columns:
        raise LopsideError(f"{name} has no segment of text. Check that it is the right file.")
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
    """The columns of a TMX file.

    The header's source language comes first. A unit that lacks a language has an empty line.
    """

    units = [
        {v.get(_LANGUAGE) or v.get("lang", ""): v.find("seg") for v in unit.iter("tuv")}
        for unit in root.iter("tu")
    ]
    labels = _labels({tuple(unit) for unit in units})
    units = [{labels[code]: segment for code, segment in unit.items()} for unit in units]
    named = (header.get("srclang", "") for header in root.iter("header"))
    source = [form for code in named for form in (code.lower(), find_language(code))]
    found = dict.fromkeys(label for unit in units for label in unit)
    return [
        Column([one_line("".join(_words(unit.get(label)))) for unit in units], label)
        for label in sorted(found, key=lambda label: label.lower() not in source)
    ]


def _labels(code_sets: set[tuple[str, ...]]) -> dict[str, str]:
    """Each code's language. Regional variants stay apart if any unit has two of them."""
    languages = {code: find_language(code) or code for codes in code_sets for code in codes}
    counts = (Counter(map(languages.get, codes)) for codes in code_sets)
    varied = {language for count in counts for language in count if count[language] > 1}
    return {code: code if language in varied else language for code, language in languages.items()}


def _words(element: Element | None) -> Iterator[str]:
    if element is not None and element.tag not in _FORMATTING:
        yield element.text or ""
        for child in element:
            yield from _words(child)
            yield child.tail or ""


def _wmt_xml(root: Element, name: object) -> list[Column]:
    """The source, the references and any systems' outputs, of the documents that have them."""
    documents = list(root.iter("doc"))
    kind = next((tag for tag in ("ref", "hyp") if root.find(f".//{tag}") is not None), "src")
    kept = [document for document in documents if document.find(kind) is not None]
    if len(kept) < len(documents):
        log.warning(
            "%s: leaving out %d documents with no <%s>", name, len(documents) - len(kept), kind
        )
    columns = defaultdict[tuple[str | None, Side, str], list[str]](list)
    size = 0
    for document in kept:
        ids = [seg.get("id") for seg in next(iter(document.findall("src") or document)).iter("seg")]
        for tag, side in _SIDES.items():
            for rank, part in enumerate(document.findall(tag), 1):
                texts = {
                    seg.get("id"): one_line("".join(seg.itertext())) for seg in part.iter("seg")
                }
                lines = columns[part.get("lang"), side, part.get("system", str(rank))]
                lines[size:] = [""] * (size - len(lines)) + [texts.get(key, "") for key in ids]
        size += len(ids)
    return [Column(lines + [""] * (size - len(lines)), *key) for key, lines in columns.items()]


def system_output(columns: Sequence[Column], name: object) -> Column:
    """The one system's output in a file of WMT's XML. A reference never stands in for it."""
    outputs = [column for column in columns if column.side == "output"]
    if not outputs:
        raise LopsideError(f"{name} has no <hyp>, and so no system's output. Give a file with one.")
    if len(outputs) > 1:
        systems = ", ".join(str(column.system) for column in outputs)
        raise LopsideError(
            f"{name} has the outputs of {systems}. Give each system in its own file."
        )
    return outputs[0]


def _sgml(text: str, name: object) -> list[Column]:
    """A column for each version of the documents, which come in the order of their first mention.

    `&` and `<` are often text in these files.
    """
    documents = defaultdict[object, dict[tuple[Side, int], list[str]]](dict)
    side: Side = "target"
    segments: list[str] | None = None
    for match in _SGML.finditer(text):
        if match[1] and match[1].lower() in _SETS:
            side = _SETS[match[1].lower()]
            segments = None
        elif match[1]:
            named = _DOCUMENT_ID.search(match[2].lower())
            versions = documents[named[1] if named else match.start()]
            segments = []
            versions[side, sum(other == side for other, _ in versions)] = segments
        elif match[3] is not None and not match[4]:
            line = text.count("\n", 0, match.start()) + 1
            raise line_error(name, line, "a <seg> is never closed. Add its </seg>.")
        else:
            if segments is None:  # a set with no <doc>
                segments = documents[match.start()][side, 0] = []
            segment = _ENTITY.sub(lambda found: html.unescape(found[0]), match[3] or "")
            segments.append(one_line(segment))
    columns = defaultdict[tuple[Side, int], list[str]](list)
    for versions in documents.values():
        for key, lines in versions.items():
            columns[key] += lines
    return [Column(lines, side=key[0]) for key, lines in columns.items() if lines]
