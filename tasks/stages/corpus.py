"""The stage that reads, cleans and splits a corpus."""

from dataclasses import replace
from itertools import starmap
from pathlib import Path
from typing import Literal

from mtcore.errors import LopsideError
from mtcore.io.locations import SplitFiles
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_json
from mtcore.protection.text_rules import QUOTATION_MARK, TextRules
from mtcore.text.corpus import (
    Cleaning,
    Pair,
    clean,
    count_overlaps,
    dev_rows_to_train_on,
    not_scored,
    separate_splits,
    unseen_share,
    write_split,
)
from mtcore.text.tokens import read_sentences
from mtcore.text.training_pairs import as_training_pair, respelt
from reorder.examples import Text, with_tags
from tasks.framework.stage import Stage, Value
from third_party.corpus_split import Split
from third_party.learn_preparation import describe, learn_preparation, with_habits
from third_party.preparation import Hints, Preparation
from third_party.segmented_split import write_segments
from third_party.segmenting import Passage, Segmenter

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

    version = 4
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
        dev_rows = dev_rows_to_train_on(splits, self.cleaning)
        self._write_splits(folder, splits, source, preparations["target"], dev_rows)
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
        write_json(folder / "dev.json", dev_rows)

    def _write_splits(
        self,
        folder: Path,
        splits: dict[str, list[Pair]],
        source: Preparation,
        target: Preparation,
        dev_rows: list[int],
    ) -> None:
        train, dev, test = (splits[name] for name in SPLITS)
        for name, pairs in (*splits.items(), (LINES, test)):
            write_split(pairs, folder / name)
        if self.protects:
            rules = _learn_rules(train, dev, source, target)
            rules.save(folder / RULES[False])
            rules.with_words(dev[row].source for row in dev_rows).save(folder / RULES[True])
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
