"""Stages that prepare and align text."""

from pathlib import Path

import numpy as np

from mtcore.align.aligner_protocol import align
from mtcore.formats.links import write_links
from mtcore.io.locations import SplitFiles
from mtcore.io.writing import write_json, write_lines
from mtcore.text.corpus import Cleaning, clean, hold_out, read_split, split_escaped, write_split
from mtcore.text.tokens import read_sentences
from reorder.permutations import permute, read_orders
from reorder.scorers.scorer_protocol import Text, with_tags
from tasks.framework.stage import Stage, Value
from third_party.aligners.aligner_table import make_aligner
from third_party.moses_tokenizer import splitter
from third_party.preprocessor import Spelling

SPLITS = ("train", "dev", "test")
SIDES = ("source", "target")


class Prepare(Stage):
    """`split.source`, `.target`, `.reference` and any `.links` and `.tags`: tokenised and cased."""

    files: tuple[SplitFiles, SplitFiles | None, SplitFiles | None] = Value()
    languages: tuple[str, str] = Value()
    is_raw: bool = Value()
    encoding: str = Value()
    cleaning: Cleaning = Value()

    holds_corpus = True

    def build(self, folder: Path) -> None:
        tokenizers = [splitter(name) if self.is_raw else split_escaped for name in self.languages]
        given = [*zip(SPLITS, self.files, strict=True)][::-1]  # the small ones fail sooner
        splits = {
            name: read_split(files, tokenizers, self.encoding) for name, files in given if files
        }
        read = len(splits["train"])
        splits["train"], dropped = clean(splits["train"], self.cleaning)
        for name in SPLITS:
            if name not in splits:
                splits[name], splits["train"] = hold_out(splits["train"], self.cleaning.held_out)
                dropped[f"held out as {name}"] = len(splits[name])
        for name, pairs in splits.items():
            write_split(pairs, folder / name)
        sizes = {name: len(splits[name]) for name in SPLITS}
        write_json(folder / "corpus.json", {"read": read, "dropped": dropped, "pairs": sizes})

    def source(self, split: str, tags: Path | None = None) -> Text:
        words, tags = self.folder / f"{split}.source", tags or self.folder / f"{split}.tags"
        return with_tags(read_sentences(words), words, tags if tags.exists() else None)


class LearnSpelling(Stage):
    """Any truecasing and SentencePiece models."""

    corpus: Prepare = Value()
    casing: str = Value()
    pieces: int = Value()

    def build(self, folder: Path) -> None:
        for side in SIDES:
            sentences = read_sentences(self.corpus.folder / f"train.{side}")
            Spelling.train(sentences, folder / side, self.casing, self.pieces)

    def of(self, side: str) -> Spelling:
        return Spelling(self.folder / side, self.casing)


class Spell(Stage):
    """One side's `train`, `dev` and `test` as an engine reads them, in any given orders."""

    spelling: LearnSpelling = Value()
    side: str = Value()
    orders: Stage | None = Value(default=None)

    def build(self, folder: Path) -> None:
        spelling = self.spelling.of(self.side)
        for split in SPLITS:
            sentences = read_sentences(self.spelling.corpus.folder / f"{split}.{self.side}")
            sentences = list(map(spelling.recase, sentences))
            if self.orders:
                sentences = permute(sentences, read_orders(self.orders.folder / split))
            write_lines(folder / split, map(spelling.encode, sentences))


class Align(Stage):
    """`train.links` and `dev.links`. The test set is left out."""

    source: Spell = Value()
    target: Spell = Value()
    aligner: str = Value()
    heuristic: str = Value()
    seed: int = Value()

    uses_threads = holds_corpus = True

    def build(self, folder: Path) -> None:
        source, target = (
            [read_sentences(side.folder / split) for split in ("train", "dev")]
            for side in (self.source, self.target)
        )
        aligner = make_aligner(self.aligner, self.workspace.threads, self.seed, logs=folder)
        links = align(source[0] + source[1], target[0] + target[1], aligner, self.heuristic)
        train, dev = np.split(np.arange(links.size), [len(source[0])])
        write_links(folder / "train.links", links.take(train))
        write_links(folder / "dev.links", links.take(dev))
