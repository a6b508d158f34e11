"""Stages that score and compare systems. Only these read the test references."""

from pathlib import Path

import numpy as np

from mtcore.reading import read_lines
from mtcore.text import read_sentences
from mtcore.writing import write_json, write_lines
from rescoring.compare import compare
from tasks.stage import Stage, Value
from tasks.text import LearnSpelling
from tasks.translation import OUTPUT
from third_party.scoring import Scoring
from third_party.tokenizer import detokenize


class Score(Stage):
    """The detokenised `translation` of any stage with a test `OUTPUT`, and its statistics."""

    run_of_system: Stage = Value()
    spelling: LearnSpelling = Value()
    tokenizer: str = Value()

    def build(self, folder: Path) -> None:
        corpus, spelling = self.spelling.corpus, self.spelling.of("target")
        language = corpus.languages[1]
        output = read_sentences(self.run_of_system.folder / OUTPUT)
        translation = [detokenize(spelling.decode(tokens), language) for tokens in output]
        reference = read_lines(corpus.folder / "test.reference")
        if not corpus.is_raw:
            reference = [
                detokenize(t, language) for t in read_sentences(corpus.folder / "test.target")
            ]
        scoring = Scoring(reference, self.spelling.casing == "lower", self.tokenizer)
        write_lines(folder / "translation", translation)
        np.savez(folder / "statistics.npz", allow_pickle=False, **scoring.statistics(translation))
        write_json(folder / "signatures.json", scoring.signatures())


class Compare(Stage):
    """`systems.json`: each named system's runs against those of the first."""

    systems: tuple[tuple[str, tuple[Score, ...]], ...] = Value()
    trials: int = Value()

    def build(self, folder: Path) -> None:
        statistics = [
            (name, [dict(np.load(run.folder / "statistics.npz")) for run in runs])
            for name, runs in self.systems
        ]
        write_json(folder / "systems.json", compare(statistics, self.trials))
