"""The structure in a line of a Moses corpus: factors, subword pieces, markup and chunks.

A line becomes chunks, which move as units and keep the user's tokens byte for byte.
"""

import re
from dataclasses import dataclass, field

from mtcore.settings import Settings, setting
from mtcore.text.subword_marks import CONTINUES, WORD_START, later_pieces
from mtcore.text.tokens import Sentence, split_tokens

_ATTRIBUTES = r"""(?:[ \t]+[\w:-]+[ \t]*=[ \t]*(?:"[^"]*"|'[^']*'|[\w.-]+))*"""
_TAG = re.compile(rf"<(/?)([A-Za-z][\w:-]*)({_ATTRIBUTES})[ \t]*(/?)>")
_HAS_MARKUP = re.compile(
    r"<wall[ \t]*/>|<zone>|<seg(?:[ \t][^<>]*)?>|[ \t](?:translation|english)="
)
_SPECIAL = re.compile(f"{WORD_START}|{CONTINUES}|{_HAS_MARKUP.pattern}")


class Conventions(Settings):
    """How to read a line."""

    factors: bool = setting(False, "tokens are word|factor|...")
    tag_factor: int | None = setting(None, "the factor that is the tag, the word being 0", low=1)
    plain: bool = setting(False, "take markup and subword marks as text")

    @property
    def has_factors(self) -> bool:
        return self.factors or self.tag_factor is not None

    def is_simple(self, line: str) -> bool:
        """Whether each token is a word that moves freely."""
        might_be_special = any(hint in line for hint in (WORD_START, CONTINUES, "<", "="))
        is_special = not self.plain and might_be_special and _SPECIAL.search(line)
        return not (self.has_factors or is_special)


@dataclass
class Chunk:
    text: Sentence = field(default_factory=list)  # to be joined by spaces, markup included
    tokens: list[int] = field(default_factory=list)  # indices, of which markup takes none
    words: Sentence = field(default_factory=list)  # what the model reads
    tags: Sentence = field(default_factory=list)
    has_markup: bool = False

    def absorb(self, other: "Chunk") -> None:
        self.text += other.text
        self.tokens += other.tokens
        self.words += other.words
        self.tags += other.tags
        self.has_markup |= other.has_markup


Segment = list[Chunk]
"""Chunks that may change places. A wall is a segment of its own."""


def parse_line(
    line: str, conventions: Conventions, tags: Sentence | None, labels: Sentence | None
) -> list[Segment]:
    """Read a line, given perhaps a tag and a chunk label for each token. Raises ValueError."""
    has_markup = not conventions.plain and _HAS_MARKUP.search(line)
    items = _split_markup(line) if has_markup else [(t, "", False) for t in split_tokens(line)]
    tokens = [text for text, role, _ in items if not role]
    for name, row in (("tags", tags), ("chunk labels", labels)):
        if row is not None and len(row) != len(tokens):
            problem = f"{len(tokens)} tokens but {len(row)} {name}"
            raise ValueError(f"{problem}. Give one for each token.")
    words = _read_words(tokens, conventions, tags)
    segments: list[Segment] = [[]]
    depth = index = 0
    for text, role, touches in items:
        chunk = Chunk([text], has_markup=True)
        continues = depth > 0 or touches
        if not role:
            chunk, is_piece = words[index]
            continues |= is_piece or (labels is not None and _continues_chunk(labels, index))
            index += 1
        depth += (role == "open") - (role == "close")
        if depth < 0:
            raise ValueError(f"{text} closes nothing. Fix the markup, or give --plain.")
        if role == "wall" and not depth:
            segments += [[chunk], []]
        elif continues and segments[-1]:
            if touches:
                segments[-1][-1].text[-1] += chunk.text.pop()
            segments[-1][-1].absorb(chunk)
        else:
            segments[-1].append(chunk)
    if depth:
        raise ValueError("a tag is never closed. Fix the markup, or give --plain.")
    return [segment for segment in segments if segment]


def _split_markup(line: str) -> list[tuple[str, str, bool]]:
    """(text, role, whether no space precedes it). A token has no role."""
    items: list[tuple[str, str, bool]] = []
    end = 0
    role = None
    for tag in [*_TAG.finditer(line), None]:
        between = line[end : tag.start() if tag else len(line)]
        follows_tag = role not in (None, "wall")
        for k, token in enumerate(split_tokens(between)):
            items.append((token, "", follows_tag and k == 0 and between[0] not in " \t"))
        if tag:
            closes, name, _, is_empty = tag.groups()
            role = "close" if closes else "empty" if is_empty else "open"
            role = "wall" if name in ("wall", "seg") else role
            items.append((tag[0], role, bool(items) and not between.endswith((" ", "\t"))))
            end = tag.end()
    return items


def _read_words(
    tokens: Sentence, conventions: Conventions, tags: Sentence | None
) -> list[tuple[Chunk, bool]]:
    """A chunk for each token, and whether it is a later piece of a word. The first has the word."""
    fields = [token.split("|") if conventions.has_factors else [token] for token in tokens]
    if conventions.tag_factor is not None:
        if short := [token for token in tokens if token.count("|") < conventions.tag_factor]:
            problem = f"{short[0]!r} has no factor {conventions.tag_factor}"
            raise ValueError(f"{problem}. Check --tag-factor.")
        tags = [factors[conventions.tag_factor] for factors in fields]
    forms = [factors[0] for factors in fields]
    pieces = [False] * len(forms) if conventions.plain else later_pieces(forms)
    result = []
    head = Chunk()
    for k, (form, is_piece) in enumerate(zip(forms, pieces, strict=True)):
        if not conventions.plain:
            form = form.removeprefix(WORD_START).removesuffix(CONTINUES)
        chunk = Chunk([tokens[k]], [k])
        if is_piece:
            head.words[0] += form
        else:
            head = chunk
            chunk.words = [form]
            chunk.tags = [tags[k]] if tags else []
        result.append((chunk, is_piece))
    return result


def _continues_chunk(labels: Sentence, index: int) -> bool:
    """Whether a label goes on with the chunk of the one before.

    Labels are BIO, or any others of which a run of equal ones is a chunk.
    """
    label = labels[index]
    if label in ("B", "I", "O") or label[:2] in ("B-", "I-"):
        return label[0] == "I"
    return index > 0 and label == labels[index - 1]
