"""Stages that prepare and align text."""

from pathlib import Path

import numpy as np

from mtcore.align.aligner_protocol import Aligner, align, spread_sample
from mtcore.formats.links import write_links
from mtcore.io.locations import Location, SplitFiles
from mtcore.io.reading import count_lines
from mtcore.io.writing import write_json, write_lines
from mtcore.text.corpus import Cleaning, clean, draw_split, read_split, split_escaped, write_split
from mtcore.text.tokens import read_sentences
from reorder.examples import Text, with_tags
from reorder.permutations import permute, read_orders
from tasks.framework.stage import Stage, Value
from third_party.moses_tokenizer import splitter
from third_party.preprocessor import Preprocessor

SPLITS = ("train", "dev", "test")
SIDES = ("source", "target")


class Prepare(Stage):
    """`split.source`, `.target`, `.reference` and any `.links` and `.tags`: tokenised and cased."""

    files: tuple[SplitFiles, SplitFiles | None, SplitFiles | None] = Value()
    languages: tuple[str, str] = Value()
    is_raw: bool = Value()
    encoding: str = Value()
    cleaning: Cleaning = Value()
    rules: int = Value(default=1, description="a version, so that older text is not reused")

    holds_corpus = True

    def build(self, folder: Path) -> None:
        tokenizers = [splitter(name) if self.is_raw else split_escaped for name in self.languages]
        named = [*zip(SPLITS, self.files, strict=True)][::-1]  # the small ones fail sooner
        splits = {
            name: read_split(files, tokenizers, self.encoding, self.languages)
            for name, files in named
            if files
        }
        read = len(splits["train"])
        splits["train"], dropped = clean(splits["train"], self.cleaning)
        for name in SPLITS:
            if name not in splits:
                splits[name], splits["train"] = draw_split(splits["train"], self.cleaning.held_out)
                dropped[f"held out as {name}"] = len(splits[name])
        for name, pairs in splits.items():
            write_split(pairs, folder / name)
        sizes = {name: len(splits[name]) for name in SPLITS}
        write_json(folder / "corpus.json", {"read": read, "dropped": dropped, "pairs": sizes})

    def source(self, split: str, tags: Path | None = None) -> Text:
        words, tags = self.folder / f"{split}.source", tags or self.folder / f"{split}.tags"
        return with_tags(read_sentences(words), words, tags if tags.exists() else None)


class LearnPreprocessing(Stage):
    """Each side's truecasing and SentencePiece models, where the options call for them."""

    corpus: Prepare = Value()
    casing: str = Value()
    pieces: int = Value()

    def build(self, folder: Path) -> None:
        for side in SIDES if Preprocessor.learns(self.casing, self.pieces) else ():
            sentences = read_sentences(self.corpus.folder / f"train.{side}")
            Preprocessor.train(
                sentences, folder / side, self.casing, self.pieces, self._language(side)
            )

    def of(self, side: str) -> Preprocessor:
        return Preprocessor(self.folder / side, self.casing, self._language(side))

    @property
    def files(self) -> list[str]:
        return sorted(path.name for side in SIDES for path in self.folder.glob(f"{side}.*"))

    def _language(self, side: str) -> str:
        return self.corpus.languages[SIDES.index(side)]


class Preprocess(Stage):
    """One side's `train`, `dev` and `test` as an engine reads them, perhaps reordered."""

    preprocessing: LearnPreprocessing = Value()
    side: str = Value()
    orders: Stage | None = Value(default=None)

    def build(self, folder: Path) -> None:
        preprocessor = self.preprocessing.of(self.side)
        for split in SPLITS:
            sentences = read_sentences(self.preprocessing.corpus.folder / f"{split}.{self.side}")
            sentences = list(map(preprocessor.recase, sentences))
            if self.orders:
                sentences = permute(sentences, read_orders(self.orders.folder / split))
            write_lines(folder / split, map(preprocessor.encode, sentences))


class Align(Stage):
    """`train.links`, `dev.links`, and a reusable aligner's `model`. The test set is left out."""

    source: Preprocess = Value()
    target: Preprocess = Value()
    aligner: Aligner = Value()
    pretrained: Location | None = Value(default=None)
    pairs: int = Value(default=0, description="training pairs to align; 0 for all")

    uses_threads = holds_corpus = True

    @property
    def uses_gpu(self) -> bool:  # type: ignore[override]
        return self.aligner.uses_gpu

    def build(self, folder: Path) -> None:
        sides, splits = (self.source.folder, self.target.folder), ("train", "dev")
        source, target = ([s for x in splits for s in read_sentences(side / x)] for side in sides)
        train, dev = np.split(np.arange(len(source)), [count_lines(self.source.folder / "train")])
        links = align(
            source,
            target,
            self.aligner,
            self.workspace.threads,
            folder,
            save_as=folder / "model" if self.aligner.is_reusable else None,
            checkpoint=self.checkpoint,
            sample=np.append(spread_sample(len(train), self.pairs), dev),
        )
        write_links(folder / "train.links", links.take(train))
        write_links(folder / "dev.links", links.take(dev))
