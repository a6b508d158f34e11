"""The stages that all the systems of a `FullExperiment` draw on: text, links and the reorderer."""

from functools import cached_property

from mtcore.align.aligner_protocol import Aligner
from mtcore.errors import LopsideError
from mtcore.text.corpus import Cleaning
from pipeline.experiments.full.corpus_files import CorpusFiles
from pipeline.experiments.full.findings import is_end_to_end
from pipeline.experiments.full.options import Corpus, Linking
from pipeline.experiments.shared_options import Running
from reorder.scorers.scorer_table import SCORERS
from tasks.framework.options import Options
from tasks.framework.stage import Stage
from tasks.stages.corpus import DevShare, Prepare
from tasks.stages.links import AddDevLinks, Align, DropMismatched, LinkPieces
from tasks.stages.monolingual import PrepareMonolingual
from tasks.stages.reordering import MoveLinks, Reorder, Tag, TrainReorderer
from tasks.stages.text import LearnPreprocessing, Preprocess, ResemblingDev
from third_party.aligners.aligner_table import ALIGNERS
from third_party.preparation import Hints
from third_party.pretrained_models import spacy_model


class CorpusStages:
    """The corpus' stages. The reorderer is planned, and checked, only if a system asks for it.

    The engine reads so many `subwords` or, with 0, words. `with_dev` adds dev to its training text.
    `is_little` turns on the methods for little data.
    """

    def __init__(
        self,
        options: Options,
        files: CorpusFiles,
        subwords: int,
        is_little: bool,
        with_dev: DevShare = "",
    ) -> None:
        running: Running = options.settings(Running)
        self._options = options
        self._files = files
        self._text: Corpus = options.settings(Corpus)
        self._linking: Linking = options.settings(Linking)
        self._space = running.workspace
        self.is_little = is_little
        self._with_dev = with_dev
        self._has_dev_links = bool(
            files.splits[1].links if files.splits[1] else self._linking.links
        )
        hints = tuple(Hints(language, self._text.tokenize) for language in files.languages)
        cleaning = options.settings(Cleaning)
        changes = files.dictionary, self._text.little_data, self._text.respell
        self.corpus = Prepare(
            self._space,
            files.splits,
            hints,
            running.encoding,
            cleaning,
            *changes,
            not is_end_to_end(options),
        )
        self.preprocessing = self._preprocessing(self._text.casing, subwords)
        self.monolingual = None
        if files.monolingual:
            given = files.monolingual, hints[1], running.encoding
            self.monolingual = PrepareMonolingual(self._space, *given, self.sides()[1])

    def with_dev(self, share: DevShare) -> "CorpusStages":
        pieces = self.preprocessing.pieces
        return CorpusStages(self._options, self._files, pieces, self.is_little, share)

    @property
    def second_text(self) -> Stage | None:
        """What any second language model learns from."""
        target = self.sides()[1]
        if self.is_little:
            return ResemblingDev(self._space, self.monolingual or target, target)
        return self.monolingual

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
        source, target = self._sides(self.preprocessing, reordered)
        return source.clone(with_dev=self._with_dev), target.clone(with_dev=self._with_dev)

    def table_links(self, reordered: bool) -> Stage:
        """The links of `sides`. Dev was aligned with train, so adding it needs no new alignment."""
        is_given = bool(self._linking.links)
        train = self._links(reordered, is_given)
        if not self._with_dev:
            return train
        dev = self._links(reordered, is_given and self._has_dev_links)
        return AddDevLinks(self._space, self.corpus, train, dev, self._with_dev)

    def _links(self, reordered: bool, is_given: bool) -> Stage:
        """The links of train and dev. The user's own move with the words, so systems share them."""
        aligner = self.table_aligner
        has_pieces = self.preprocessing.pieces
        moves = is_given or self._linking.move_links
        if not aligner.reads_plain_text and (has_pieces or not moves):
            return self._own_links(reordered)
        links = self._own_links(False) if has_pieces or not is_given else self.corpus
        if reordered:
            links = MoveLinks(self._space, links, self.orders)
        if has_pieces:
            links = LinkPieces(self._space, links, *self._sides(self.preprocessing, reordered))
        return links

    def _own_links(self, reordered: bool) -> Stage:
        aligned = self._align(self.table_aligner, self.preprocessing, reordered)
        return DropMismatched(self._space, aligned) if self.is_little else aligned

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
            text = self._preprocessing("keep", pieces=0)
        source, target = self._sides(text, reordered)
        return Align(self._space, source, target, aligner, aligner.pretrained, pairs)

    def _sides(self, text: LearnPreprocessing, reordered: bool) -> tuple[Preprocess, Preprocess]:
        source = Preprocess(self._space, text, "source", self.orders if reordered else None)
        return source, Preprocess(self._space, text, "target")

    def _preprocessing(self, casing: str, pieces: int) -> LearnPreprocessing:
        return LearnPreprocessing(self._space, self.corpus, casing, pieces)
