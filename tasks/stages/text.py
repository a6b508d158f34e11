"""Stages that prepare text."""

from dataclasses import replace
from itertools import starmap
from pathlib import Path
from typing import Literal

from mtcore.errors import LopsideError
from mtcore.io.locations import SplitFiles
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_json, write_lines
from mtcore.protection.kept import Kept
from mtcore.protection.text_rules import QUOTATION_MARK, TextRules
from mtcore.text.character_ngrams import resembling
from mtcore.text.corpus import (
    Cleaning,
    Pair,
    clean,
    count_overlaps,
    dev_rows_to_train_on,
    not_scored,
    separate_splits,
    unseen_share,
    version,
    versions,
    write_split,
)
from mtcore.text.tokens import Sentence, read_sentences
from mtcore.text.training_pairs import as_training_pair, respelt
from reorder.examples import Text, with_tags
from reorder.permutations import permute, read_orders
from rescoring.lists.references import without_pieces
from tasks.framework.stage import Stage, Value
from third_party.corpus_split import Split
from third_party.learn_preparation import describe, learn_preparation, with_habits
from third_party.preparation import Hints, Preparation
from third_party.segmented_split import write_segments
from third_party.segmenting import Passage, Segmenter, kept_of
from third_party.sentencepiece_subwords import train_pieces

SPLITS = ("train", "dev", "test")
LINES = "test-lines"
"""The test set line by line, which the report shows. `test` has its segments, to translate."""
TEXTS = (*SPLITS, LINES)
SIDES = ("source", "target")
RULES = {False: "rules.json", True: "rules-with-dev.json"}
_MANY_UNSEEN = 0.15
"""With this share of one side's dev words not in train, there is little data for the language."""
_LINES_FOR_QUOTES = 20_000
_DEV_COPIES = 4
"""Dev is often the only text of the right kind, so it counts for more than train."""
_SPARED_STEP = 6
_MOST_SPARED = 200

DevShare = Literal["", "most", "all"]
"""How much of dev a system learns from."""


class Prepare(Stage):
    """Each split's words and references, as `write_split` names them, and each side's preparation.

    `corpus.json` says what was decided about the text, and counts its pairs and new words.
    `RULES` are those of a system that has learned from train, or from dev too.
    """

    files: tuple[SplitFiles, SplitFiles | None, SplitFiles | None] = Value()
    hints: tuple[Hints, Hints] = Value()
    encoding: str = Value()
    cleaning: Cleaning = Value()
    dictionary: SplitFiles | None = Value(default=None)
    little_data: bool | None = Value(default=None, description="with None, dev shows it")
    respell: bool = Value(default=True, description="if there is little data")
    protects: bool = Value(default=False, description="treat test as an exported system would")

    version = 3
    holds_corpus = True

    def build(self, folder: Path) -> None:
        named = [*zip(SPLITS, self.files, strict=True)][::-1]  # the small ones fail sooner
        given = {name: Split.read(f, self.hints, self.encoding) for name, f in named if f}
        source, target = _learn(given["train"], given.get("dev"))
        pairs = {name: split.pairs(source, target) for name, split in given.items()}
        splits, dropped = separate_splits(pairs, self.cleaning)
        entries = not_scored(self._entries(source, target), splits)
        is_little = self._is_little(splits)
        spelling = {}
        if is_little and self.respell:
            train, spelling["train"] = respelt(splits["train"], splits["dev"])
            entries, spelling["dictionary"] = respelt(entries, splits["dev"])
            splits["train"], entries = (not_scored(part, splits) for part in (train, entries))
        sizes = {name: len(splits[name]) for name in SPLITS}
        splits["train"] += [as_training_pair(entry, splits["train"][0]) for entry in entries]
        examples = ([pair.references[0] for pair in splits[name]] for name in ("train", "dev"))
        preparations = {"source": source, "target": with_habits(target, *examples)}
        self._write_splits(folder, splits, source, preparations["target"])
        for side, preparation in preparations.items():
            preparation.save(folder / f"{side}.json")
        summary = {
            "languages": [source.language, target.language],
            "text": {side: describe(preparations[side]) for side in SIDES},
            "read": len(pairs["train"]),
            "dropped": dropped,
            "pairs": sizes,
            "dictionary": len(entries),
            "little_data": is_little,
            "spelling": spelling,
            "shared": count_overlaps(splits),
            "bytes": sum((folder / f"train.{side}").stat().st_size for side in SIDES),
            "unseen": {name: _unseen(splits[name], splits["train"]) for name in ("dev", "test")},
        }
        write_json(folder / "corpus.json", summary)
        write_json(folder / "dev.json", dev_rows_to_train_on(splits, self.cleaning))

    def _write_splits(
        self, folder: Path, splits: dict[str, list[Pair]], source: Preparation, target: Preparation
    ) -> None:
        train, dev, test = (splits[name] for name in SPLITS)
        for name, pairs in (*splits.items(), (LINES, test)):
            write_split(pairs, folder / name)
        if self.protects:
            rules = _learn_rules(train, dev, source, target)
            rules.save(folder / RULES[False])
            learned = (dev[row].source for row in dev_rows_to_train_on(splits, self.cleaning))
            rules.with_words(learned).save(folder / RULES[True])
            write_json(folder / "test.json", [(pair.line, pair.tags) for pair in test])
            write_segments(test, Segmenter(source, rules), folder / "test")

    def rules(self, with_dev: bool = False) -> TextRules:
        return TextRules.load(self.folder / RULES[with_dev])

    def passages(self) -> list[Passage]:
        """The lines of the test set, whose segments are those of `test`."""
        return list(
            starmap(Segmenter(self.of("source"), self.rules()).passage, self.read_json("test.json"))
        )

    def _is_little(self, splits: dict[str, list[Pair]]) -> bool:
        if self.little_data is not None:
            return self.little_data
        return max(_unseen(splits["dev"], splits["train"]).values()) >= _MANY_UNSEEN

    def _entries(self, source: Preparation, target: Preparation) -> list[Pair]:
        if not self.dictionary:
            return []
        entries = Split.read(self.dictionary, self.hints, self.encoding).pairs(source, target)
        if not (kept := clean(entries, replace(self.cleaning, max_pairs=0))[0]):
            problem = f"{self.dictionary.source.address} has no entry with both sides"
            raise LopsideError(f"{problem}. Give a word and its translation on each line.")
        return kept

    @property
    def respells(self) -> bool:
        return self.respell and self.read_json("corpus.json")["little_data"]

    def with_dev(self, train: Path, dev: Path, share: DevShare) -> list[str]:
        """The lines of one column of train, and then those of dev that may join them."""
        lines = read_lines(dev)
        spared = set(self.spared_rows if share == "most" else ())
        rows = [row for row in self.read_json("dev.json") if row not in spared]
        return read_lines(train) + [lines[row] for row in rows] * _DEV_COPIES

    @property
    def spared_rows(self) -> list[int]:
        """The pairs of dev that `most` leaves out."""
        rows = self.read_json("dev.json")
        return rows[:: max(_SPARED_STEP, len(rows) // _MOST_SPARED)]

    def of(self, side: str) -> Preparation:
        return Preparation.load(self.folder / f"{side}.json")

    def source(self, split: str, tags: Path | None = None) -> Text:
        words = self.folder / f"{split}.source"
        tags = tags or self.folder / f"{split}.tags"
        return with_tags(read_sentences(words), words, tags if tags.exists() else None)


def _learn(train: Split, dev: Split | None) -> tuple[Preparation, Preparation]:
    source = learn_preparation(train.source, dev.source.lines if dev else ())
    return source, learn_preparation(train.targets[0], dev.targets[0].lines if dev else ())


def _learn_rules(
    train: list[Pair], dev: list[Pair], source: Preparation, target: Preparation
) -> TextRules:
    quoted = (pair.references[0] for pair in (*dev, *train[:_LINES_FOR_QUOTES]))
    lines = (target.as_scored(line) for line in quoted if QUOTATION_MARK.search(line))
    sides = [pair.source for pair in train], [pair.targets[0] for pair in train]
    return TextRules.learn(*sides, lines, source.language)


def _unseen(pairs: list[Pair], train: list[Pair]) -> dict[str, float]:
    return {
        "source": unseen_share((p.source for p in pairs), (p.source for p in train)),
        "target": unseen_share((p.targets[0] for p in pairs), (p.targets[0] for p in train)),
    }


class LearnPreprocessing(Stage):
    """Each side's whole preparation, with the letter case and the pieces that an engine reads.

    Both sides have the same pieces, so that a name is cut alike in both, and can be copied.
    """

    corpus: Prepare = Value()
    casing: str = Value()
    pieces: int = Value()

    version = 2

    def build(self, folder: Path) -> None:
        has_models = self.casing == "true" or self.pieces > 0
        preparations = {}
        recased = list[Sentence]()
        for side in SIDES:
            sentences = read_sentences(self.corpus.folder / f"train.{side}") if has_models else []
            preparations[side] = self.corpus.of(side).with_casing(sentences, self.casing)
            recased += map(preparations[side].recase, sentences) if self.pieces else []
        pieces = train_pieces(recased, self.pieces) if self.pieces else b""
        if self.pieces and self.corpus.protects:
            rules = self.corpus.rules(with_dev=True)
            known = f"{rules.words} {rules.added_words}"
            preparations["source"] = replace(preparations["source"], known=known)
        for side, preparation in preparations.items():
            replace(preparation, pieces=pieces).save(folder / f"{side}.json")

    def of(self, side: str) -> Preparation:
        return Preparation.load(self.folder / f"{side}.json")

    @property
    def files(self) -> list[str]:
        return [f"{side}.json" for side in SIDES]


class EngineText(Stage):
    """One side's `train`, `dev` and `test`, as an engine reads them."""


class Preprocess(EngineText):
    """One side of the corpus, perhaps reordered, and perhaps with dev in its `train`."""

    preprocessing: LearnPreprocessing = Value()
    side: str = Value()
    orders: Stage | None = Value(default=None)
    with_dev: DevShare = Value(default="")

    def build(self, folder: Path) -> None:
        preparation = self.preprocessing.of(self.side)
        for split in SPLITS:
            paths = versions(self.preprocessing.corpus.folder / f"{split}.{self.side}")
            for number, path in enumerate(paths):
                sentences = list(map(preparation.recase, read_sentences(path)))
                if self.orders:
                    sentences = permute(sentences, read_orders(self.orders.folder / split))
                write_lines(version(folder / split, number), map(preparation.encode, sentences))
        if self.with_dev:
            corpus = self.preprocessing.corpus
            write_lines(
                folder / "train", corpus.with_dev(folder / "train", folder / "dev", self.with_dev)
            )

    def kept(self, split: str) -> list[Kept] | None:
        """What each translation of a split must keep, if this is its source in the user's order."""
        corpus = self.preprocessing.corpus
        if not corpus.protects:
            return None
        source, rules = self.preprocessing.of("source"), corpus.rules(bool(self.with_dev))
        return [
            kept_of(source.recase(words), source, rules) for words in corpus.source(split).words
        ]


class ResemblingDev(Stage):
    """As `train`, the lines of a target text that are most like dev."""

    text: Stage = Value(description="any stage with a `train` file")
    target: EngineText = Value()

    holds_corpus = True

    def build(self, folder: Path) -> None:
        lines = read_lines(self.text.folder / "train")
        dev = read_lines(self.target.folder / "dev")
        rows = resembling(*(list(map(without_pieces, text)) for text in (lines, dev)))
        write_lines(folder / "train", (lines[row] for row in rows))


class Sample(EngineText):
    """A text or its links, with only every so many lines of train."""

    whole: Stage = Value()
    step: int = Value()

    def build(self, folder: Path) -> None:
        for name, step in {"train": self.step, "train.links": self.step, "dev": 1}.items():
            if (path := self.whole.folder / name).exists():
                write_lines(folder / name, read_lines(path)[::step])
