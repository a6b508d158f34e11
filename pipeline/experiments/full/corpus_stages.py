"""The stages that all the systems of a `FullExperiment` draw on: text, links and the reorderer."""

from functools import cached_property

from mtcore.align.aligner_protocol import Aligner
from mtcore.errors import LopsideError
from mtcore.text.corpus import Cleaning
from pipeline.experiments.full.corpus_files import CorpusFiles
from pipeline.experiments.full.options import Corpus, Linking
from pipeline.experiments.shared_options import Running
from reorder.scorers.scorer_table import SCORERS
from tasks.framework.options import Options
from tasks.framework.stage import Stage
from tasks.stages.monolingual import PrepareMonolingual
from tasks.stages.reordering import MoveLinks, Reorder, Tag, TrainReorderer
from tasks.stages.text import Align, LearnPreprocessing, Prepare, Preprocess
from third_party.aligners.aligner_table import ALIGNERS
from third_party.preparation import Hints
from third_party.pretrained_models import spacy_model


class CorpusStages:
    """The corpus' stages. The reorderer is planned, and checked, only if a system asks for it."""

    def __init__(self, options: Options, files: CorpusFiles) -> None:
        running: Running = options.settings(Running)
        self._options = options
        self._text: Corpus = options.settings(Corpus)
        self._linking: Linking = options.settings(Linking)
        self._space = running.workspace
        hints = tuple(Hints(language, self._text.tokenize) for language in files.languages)
        cleaning = options.settings(Cleaning)
        self.corpus = Prepare(self._space, files.splits, hints, running.encoding, cleaning)
        self.preprocessing = self._preprocessing(self._text.casing, self._text.subwords)
        self.monolingual = None
        if files.monolingual:
            given = files.monolingual, hints[1], running.encoding
            self.monolingual = PrepareMonolingual(self._space, *given, self.sides()[1])

    @cached_property
    def table_aligner(self) -> Aligner:
        return self._options.settings(ALIGNERS)

    @cached_property
    def labeller(self) -> Aligner:
        """The aligner that teaches the reorderer, and that the report measures order by."""
        name = self._linking.label_aligner
        return self._options.settings(ALIGNERS, aligner=name) if name else self.table_aligner

    @cached_property
    def reorderer(self) -> TrainReorderer:
        no_tagger = {"tagger": None} if self._text.tags else {}
        trainer = self._options.settings(SCORERS, **no_tagger)
        tags = trainer.tagger and Tag(self._space, self.corpus, spacy_model(trainer.tagger))
        links = self._labels()
        return TrainReorderer(self._space, self.corpus, links, tags, trainer, trainer.pretrained)

    @property
    def orders(self) -> Reorder:
        return Reorder(self._space, self.reorderer)

    def sides(self, reordered: bool = False) -> tuple[Preprocess, Preprocess]:
        """The source and the target, as the engine reads them."""
        return self._sides(self.preprocessing, reordered)

    def table_links(self, reordered: bool) -> Stage:
        """The links of `sides`. The user's own move with the words, so all systems share them."""
        linking = self._linking
        if not self.preprocessing.pieces:
            moves = linking.links or linking.move_links or self.table_aligner.reads_plain_text
            if reordered and moves:
                return MoveLinks(self._space, self.table_links(False), self.orders)
            if linking.links:
                return self.corpus
        return self._align(self.table_aligner, self.preprocessing, reordered)

    def _labels(self) -> Stage:
        """The stage with the links that teach the reorderer."""
        linking = self._linking
        if linking.label_aligner or not linking.links:
            words = self._preprocessing(self._text.casing, pieces=0)
            return self._align(self.labeller, words, False, linking.label_pairs)
        if linking.label_pairs:
            raise LopsideError("label_pairs is for an aligner. Add label_aligner, or remove it.")
        return self.corpus

    def _align(
        self, aligner: Aligner, text: LearnPreprocessing, reordered: bool, pairs: int = 0
    ) -> Align:
        if aligner.reads_plain_text:
            if text.pieces:
                problem = f"The aligner {ALIGNERS.name_of(aligner)} cannot link subwords"
                raise LopsideError(f"{problem}. Name it as label_aligner, and not as aligner.")
            text = self._preprocessing("keep", pieces=0)
        source, target = self._sides(text, reordered)
        return Align(self._space, source, target, aligner, aligner.pretrained, pairs)

    def _sides(self, text: LearnPreprocessing, reordered: bool) -> tuple[Preprocess, Preprocess]:
        source = Preprocess(self._space, text, "source", self.orders if reordered else None)
        return source, Preprocess(self._space, text, "target")

    def _preprocessing(self, casing: str, pieces: int) -> LearnPreprocessing:
        return LearnPreprocessing(self._space, self.corpus, casing, pieces)
