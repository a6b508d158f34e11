"""CoNLL-U and CoNLL-U Plus treebanks, and a tree with its words in a new order.

Fields stay the text that they were, so that only what depends on the order can change.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from mtcore.errors import line_error
from mtcore.io.reading import read_batches
from mtcore.text.tokens import Sentence, split_lines, split_words

OLD_ID = "OldId"
COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")

_ID = re.compile(r"[0-9]{1,6}(?:[-.][0-9]{1,6})?")
_STARTS = re.compile(r"# *(sent_id *=|newdoc( id *=|$)|global\.columns *=)")
_COLUMNS = re.compile(r"# *global\.columns *=(.*)")
_FIRST_ROW = re.compile(r"(1|1-[0-9]+|0\.1)\t")
_TEXT = re.compile(r"#\s*text\s*=")
_NO_SPACE = "SpaceAfter=No"


class Row(NamedTuple):
    id: str
    form: str
    lemma: str
    upos: str
    xpos: str
    feats: str
    head: str
    deprel: str
    deps: str
    misc: str
    others: tuple[tuple[str, str], ...] = ()  # any further columns, by name

    @classmethod
    def of(cls, fields: Sequence[str], columns: Sequence[str]) -> "Row":
        named: dict[str, Any] = dict.fromkeys(COLUMNS, "_") | dict(
            zip(columns, fields, strict=True)
        )
        standard = [named.pop(name) for name in COLUMNS]
        return cls._make([*standard, tuple(named.items())])

    def line(self, columns: Sequence[str]) -> str:
        named = dict((*zip(COLUMNS, map(str, self), strict=False), *self.others))
        return "\t".join(named[name] for name in columns)

    @property
    def notes(self) -> list[str]:
        return [] if self.misc == "_" else self.misc.split("|")

    def with_notes(self, notes: Iterable[str]) -> "Row":
        return self._replace(misc="|".join(notes) or "_")


@dataclass
class Tree:
    """A sentence's dependency tree. Words are counted from 0, and the root's head is -1."""

    line: int
    columns: Sequence[str] = COLUMNS
    comments: list[str] = field(default_factory=list)
    words: list[Row] = field(default_factory=list)
    multiwords: dict[range, Row] = field(default_factory=dict)
    empty_nodes: dict[int, list[Row]] = field(default_factory=dict)  # by the word before them

    @property
    def forms(self) -> list[str]:
        """As tokens of a line, which can have no space."""
        return [word.form.replace(" ", "_") for word in self.words]

    @property
    def tags(self) -> list[str]:
        return [word.upos for word in self.words]

    @property
    def heads(self) -> list[int | None]:
        return [None if word.head == "_" else int(word.head) - 1 for word in self.words]

    def lines(self, order: Sequence[int]) -> list[str]:
        """The sentence in a new order, which must keep each multiword token whole."""
        new = {old: place for place, old in enumerate(order)} | {-1: -1}
        ids = {str(old + 1): str(place + 1) for old, place in new.items()}
        for old, nodes in self.empty_nodes.items():
            ids |= {node.id: f"{new[old] + 1}.{k}" for k, node in enumerate(nodes, 1)}
        tokens = self._tokens(order)
        rows = [_renumbered(node, ids) for node in self.empty_nodes.get(-1, ())]
        for span, token in tokens.items():
            if len(span) > 1:
                rows.append(token._replace(id=f"{new[span[0]] + 1}-{new[span[-1]] + 1}"))
            for old in span:
                word = token if len(span) == 1 else self.words[old]
                rows += [_renumbered(row, ids) for row in (word, *self.empty_nodes.get(old, ()))]
        text = "".join(t.form + " " * (_NO_SPACE not in t.notes) for t in tokens.values()).rstrip()
        comments = [f"# text = {text}" if _TEXT.match(line) else line for line in self.comments]
        return [*comments, *(row.line(self.columns) for row in rows), ""]

    def _tokens(self, order: Sequence[int]) -> dict[range, Row]:
        """The written tokens. One touches the next only if it touched that same token before."""
        span_of = {word: span for span in self.multiwords for word in span}
        spans = list(dict.fromkeys(span_of.get(word, range(word, word + 1)) for word in order))
        tokens = {}
        end = range(len(order), len(order))
        for span, following in pairwise([*spans, end]):
            row = self.multiwords.get(span) or self.words[span.start]
            is_kept = following.start == span.stop
            tokens[span] = row.with_notes(n for n in row.notes if is_kept or n != _NO_SPACE)
        return tokens


def is_treebank(lines: Sequence[str]) -> bool:
    """Whether a file is CoNLL-U, by its first lines. A pipe may have sent only comments so far."""
    first = next((line for line in lines if line.strip() and line[0] != "#"), None)
    if first is None or _COLUMNS.match(lines[0]):
        return any(map(_STARTS.match, lines))
    return bool(_FIRST_ROW.match(first)) and (
        first.count("\t") == 9 or any(map(_STARTS.match, lines[:50]))
    )


def read_tags(path: Path, encoding: str = "utf-8") -> list[Sentence]:
    return split_lines(stream_tags(path, encoding), split_words)


def stream_tags(path: Path | None, encoding: str = "utf-8") -> Iterator[str]:
    """A line of UPOS for each tree of a treebank, or any other file's own lines."""
    batches = read_batches(path, encoding)
    first = next(batches, [])
    lines = chain(first, chain.from_iterable(batches))
    yield from (" ".join(t.tags) for t in read_trees(lines, path)) if is_treebank(first) else lines


def read_trees(
    lines: Iterable[str], name: object, first_line: int = 1, columns: Sequence[str] = COLUMNS
) -> Iterator[Tree]:
    """The trees, which have these `columns` until a `global.columns` comment names others."""
    for is_blank, group in groupby(enumerate(lines, first_line), lambda pair: not pair[1].strip()):
        if not is_blank:
            own = [(number, line.rstrip(" ")) for number, line in group]
            if declared := _COLUMNS.match(own[0][1]):
                columns = declared[1].split()
                if not {"ID", "FORM"} <= set(columns):
                    problem = "global.columns lacks ID or FORM. Add both columns."
                    raise line_error(name, own[0][0], problem)
            yield _tree(own, name, columns)


def _tree(lines: list[tuple[int, str]], name: object, columns: Sequence[str]) -> Tree:
    tree = Tree(lines[0][0], columns)
    rows = dict[int, Row]()
    for number, line in lines:
        fields = line.split("\t")
        if line.startswith("#"):
            tree.comments.append(line)
            continue
        row = Row.of(fields, columns) if len(fields) == len(columns) else None
        if not (row and _ID.fullmatch(row.id) and row.form):
            more = "nine" if columns == COLUMNS else len(columns) - 1
            problem = f"expected CoNLL-U: an ID and {more} more fields, with tabs between"
            raise line_error(name, number, f"{problem}. Fix the line.")
        if not _add(tree, rows.setdefault(number, row)):
            problem = f"ID {row.id} follows word {len(tree.words)}"
            remedy = "Number the words from 1, and end each sentence with an empty line"
            raise line_error(name, number, f"{problem}. {remedy}.")
    words = {"_", "0", *(word.id for word in tree.words)}
    nodes = words | {node.id for node in chain(*tree.empty_nodes.values())}
    for number, row in rows.items():
        ends = [row.head, *row.id.split("-")[1:]]
        heads = [item.partition(":")[0] for item in row.deps.split("|")]
        if absent := [*(set(ends) - words), *(set(heads) - nodes)]:
            raise line_error(name, number, f"the sentence has no word {absent[0]!r}. Fix the line.")
    return tree


def _add(tree: Tree, row: Row) -> bool:
    """Whether the row's ID is in its place."""
    size = len(tree.words)
    first, *rest = map(int, re.split("[-.]", row.id))
    if "." in row.id:
        tree.empty_nodes.setdefault(size - 1, []).append(row)
        return first == size
    if rest:
        is_free = size not in next(reversed(tree.multiwords), ())
        tree.multiwords[range(size, rest[0])] = row
        return is_free and first == size + 1 < rest[0]
    if is_next := row.id == str(size + 1):
        tree.words.append(row)
    return is_next


def _renumbered(row: Row, ids: dict[str, str]) -> Row:
    deps = row.deps
    if deps != "_":
        arcs = [
            (ids[head], label) for head, _, label in (d.partition(":") for d in deps.split("|"))
        ]
        arcs.sort(key=lambda arc: list(map(int, arc[0].split("."))))
        deps = "|".join(f"{head}:{label}".removesuffix(":") for head, label in arcs)
    copies = {f"CopyOf={old}": f"CopyOf={new}" for old, new in ids.items() if "CopyOf" in row.misc}
    notes = [copies.get(note, note) for note in row.notes if not note.startswith(f"{OLD_ID}=")]
    moved = row._replace(id=ids[row.id], head=ids.get(row.head, row.head), deps=deps)
    return moved.with_notes([*notes, f"{OLD_ID}={row.id}"])
