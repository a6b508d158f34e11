"""The experiment's graph of stages."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from mtcore.engine.engine_protocol import LANGUAGE_MODEL, NBEST, Tuning
from mtcore.errors import LopsideError
from mtcore.io.download import is_url, sha256_of
from mtcore.io.locations import Location, SplitFiles
from mtcore.text.corpus import Cleaning
from pipeline.experiments.demo_corpus import write_demo
from pipeline.experiments.full_options import Settings
from pipeline.experiments.shared_rescoring import ablation
from reorder.scorers.scorer_protocol import Training
from tasks.evaluation_stages import AlignTest, Compare, Score
from tasks.framework.stage import File, Stage
from tasks.reordering_stages import MoveLinks, Reorder, ShowMatrices, Tag, TrainReorderer
from tasks.rescoring_stages import Rerank, Rescore
from tasks.text_stages import SPLITS, Align, LearnSpelling, Prepare, Spell
from tasks.translation_stages import Decode, TrainLanguageModel, TrainTables, Tune, make_engine
from tasks.word_model_stages import MODEL, OUTPUT
from third_party.aligners.fast_align import find_fast_align
from third_party.sacrebleu_scoring import Scoring


class Stages:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        root = Path(settings.moses_root) if settings.moses_root else None
        self.space = replace(settings.workspace, moses_root=root)
        make_engine(settings.engine, self.space).check()
        if settings.aligner == "fast_align":
            find_fast_align()
        Scoring([[""]], tokenizer=settings.bleu_tokenizer)
        names, seeds = settings.system_names, range(settings.seed, settings.seed + settings.seeds)
        systems = tuple(
            (name, tuple(self._score(self._output(name, seed)) for seed in seeds)) for name in names
        )
        self.comparison = Compare(self.space, systems, settings.trials)
        self.goals: list[Stage] = [self.comparison]
        self.reorders = not all(name.startswith("original") for name in names)
        if self.reorders:
            self.test_links = AlignTest(self.space, self.corpus, settings.aligner)
            self.matrices = ShowMatrices(self.space, self.reorderer)
            self.goals += [self.orders, self.test_links, self.matrices]
        self.ablation = None
        if "rescored" in names:
            references = (Spell(self.space, self._spelling, "target") / "test",)
            runs = list(map(self._reranked, seeds))
            self.ablation = ablation(runs, references, self._score, settings.trials)
            self.goals.append(self.ablation)

    @cached_property
    def corpus(self) -> Prepare:
        given = self.settings
        languages = given.source_lang, given.target_lang
        prefixes = [given.train, given.dev, given.test]
        if not given.train:
            if languages != ("de", "en"):
                raise LopsideError("The demo is German-English. Give your corpus with --train.")
            prefixes = [str(write_demo(self.space.folder) / split) for split in SPLITS]
        links = [given.links, "", ""]
        with suppress(LopsideError):  # dev links are optional
            if not is_url(given.dev) and Location.beside(given.dev, given.links):
                links[1] = given.links
        checksums = given.train_sha256, given.dev_sha256, given.test_sha256
        files = tuple(
            SplitFiles.find(prefix, languages, suffix, given.tags, checksum) if prefix else None
            for prefix, suffix, checksum in zip(prefixes, links, checksums, strict=True)
        )
        cleaning = Cleaning(given.max_length, max_pairs=given.max_pairs, held_out=given.held_out)
        return Prepare(self.space, files, languages, given.tokenize, given.encoding, cleaning)

    @cached_property
    def reorderer(self) -> TrainReorderer:
        given = self.settings
        training = Training(
            given.scorer,
            given.scorer_passes or None,
            given.rule if given.scorer == "paper" else Training.rule,
            None if given.tags else given.tagger or None,
            given.encoder,
            given.encoder_layers or None,
            given.seed,
            given.mixed_shards,
        )
        words = LearnSpelling(self.space, self.corpus, given.casing, 0)
        training.check()
        links, tags = self._links(words, None), None
        if training.tagger:
            tags = Tag(self.space, self.corpus, training.tagger, _contents(training.tagger))
        return TrainReorderer(
            self.space, self.corpus, links, tags, training, _contents(given.encoder)
        )

    @cached_property
    def orders(self) -> Reorder:
        return Reorder(self.space, self.reorderer)

    @cached_property
    def _spelling(self) -> LearnSpelling:
        return LearnSpelling(self.space, self.corpus, self.settings.casing, self.settings.subwords)

    def _sides(self, spelling: LearnSpelling, orders: Reorder | None) -> tuple[Spell, Spell]:
        return Spell(self.space, spelling, "source", orders), Spell(self.space, spelling, "target")

    def _links(self, spelling: LearnSpelling, orders: Reorder | None) -> Stage:
        """The user's own links move with the words, so that all systems rest on the same ones."""
        given = self.settings
        if given.links and not spelling.pieces:
            return MoveLinks(self.space, self.corpus, orders) if orders else self.corpus
        sides = self._sides(spelling, orders)
        return Align(self.space, *sides, given.aligner, given.symmetrize, given.seed)

    def _tuned(self, name: str, seed: int) -> Tune:
        given, orders = self.settings, self.orders if name.startswith("reordered") else None
        source, target = self._sides(self._spelling, orders)
        return Tune(
            self.space,
            TrainTables(
                self.space, given.engine, source, target, self._links(self._spelling, orders)
            ),
            TrainLanguageModel(self.space, given.engine, target, given.lm_order),
            msd=not name.endswith("distance"),
            ordering=self.reorderer if name == "lop-feature" else None,
            distortion_limit=given.distortion_limit,
            pop_limit=given.pop_limit,
            tuning=Tuning(given.optimiser, given.tuning_iterations, given.nbest, seed),
        )

    def _reranked(self, seed: int) -> Rerank:
        """seq2seq reads the source in its own order, and so owes nothing to the reorderer."""
        given, system = self.settings, self._tuned("reordered-msd", seed)
        source, target = self._sides(self._spelling, None)
        corpus = target / "train", source / "train"
        trained = (given.word_model(kind, corpus) / MODEL for kind in given.model_kinds)
        models = (system.language_model / LANGUAGE_MODEL, *trained)

        def rescored(split: str) -> Rescore:
            lists = Decode(self.space, system, split, given.rescore_nbest) / NBEST
            return Rescore(self.space, lists, source / split, models, given.expansion)

        return Rerank(
            self.space,
            rescored("dev"),
            rescored("test"),
            references=(target / "dev",),
            kinds=("ngram", *given.model_kinds),
            how=given.reranking(seed),
            lowercase=False,
            tokenizer="none",
        )

    def _output(self, name: str, seed: int) -> File:
        if name == "rescored":
            run = self._reranked(seed)
            return run / f"{OUTPUT}.{len(run.steps) - 1}"
        return Decode(self.space, self._tuned(name, seed), "test", 1) / OUTPUT

    def _score(self, output: File) -> Score:
        return Score(self.space, output, self._spelling, self.settings.bleu_tokenizer)


def _contents(name: str) -> tuple[str, ...]:
    """The hashes of the files of a pretrained model, if it is a local folder."""
    return tuple(sha256_of(file) for file in sorted(Path(name).rglob("*")) if file.is_file())
