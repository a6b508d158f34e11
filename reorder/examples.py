"""Training examples from a user's parallel files."""

from pathlib import Path

from mtcore.align.aligner_protocol import Aligner, align
from mtcore.formats.links import check_links, read_links
from reorder.scorers.scorer_protocol import Examples, with_tags
from third_party.moses_tokenizer import read_tokenized


def read_training(
    source: Path,
    target: Path | None,
    links: Path | Aligner,
    tags: Path | None = None,
    raw_languages: tuple[str | None, str | None] = (None, None),
    encoding: str = "utf-8",
) -> Examples:
    """The source with the given links or an aligner's. A side with a language is tokenised."""
    sides = read_tokenized(source, target, raw_languages, encoding)
    text = with_tags(sides[0], source, tags, encoding)
    if not isinstance(links, Path):
        return Examples(text, align(*sides, links))
    given = read_links(links)
    check_links(given, links, source, *sides)
    return Examples(text, given)
