"""`FullExperiment`: its options, and its graph of stages from a parallel corpus to a report."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from mtcore.align.aligner_protocol import Aligner
from mtcore.engine.engine_protocol import Engine, Tuning
from mtcore.errors import LopsideError
from mtcore.formats.bitext import Languages
from mtcore.io.download import is_url
from mtcore.io.locations import Location, SplitFiles
from mtcore.text.corpus import Cleaning
from pipeline.experiments.corpus_languages import DEMO_LANGUAGES, corpus_languages
from pipeline.experiments.demo_corpus import write_demo
from pipeline.experiments.rescoring_experiment import RescoringExperiment, models_option
from pipeline.experiments.system_stages import SystemStages
from pipeline.experiments.systems import SYSTEMS, SystemDesign, choose_systems
from pipeline.report import full_report
from pipeline.report.page import Report
from reorder.scorers.scorer_table import SCORERS
from rescoring.models.model_table import WORD_MODELS
from tasks.evaluation_stages import AlignTest, Compare, MeasureByGold, Score, ScoreOnDev
from tasks.framework.luigi_options import auto_option, decided, option, parameter_of, with_settings
from tasks.framework.stage import File, Stage
from tasks.reordering_stages import MoveLinks, Reorder, ShowMatrices, Tag, TrainReorderer
from tasks.rescoring_stages import References, TranslateAlone
from tasks.text_stages import SPLITS, Align, LearnPreprocessing, Prepare, Preprocess
from tasks.word_model_stages import OUTPUT
from third_party.aligners.aligner_table import ALIGNERS
from third_party.engines.engine_table import ENGINES
from third_party.moses_tokenizer import detokenize
from third_party.preparation import CASINGS, Hints
from third_party.pretrained_models import spacy_model
from third_party.sacrebleu_scoring import ScoringRules


@with_settings(Tuning)
@with_settings(ENGINES)
@with_settings(SCORERS)
@with_settings(ALIGNERS)
@with_settings(Cleaning)
class FullExperiment(RescoringExperiment):
    """Does pre-reordering help on this corpus, and is the gain significant?"""

    train = option("", "prefix of the training files; with none, a synthetic demo runs")
    dev = option("", "prefix of the tuning files; with none, they are held out of train")
    test = option("", "prefix of the test files; with none, they are held out of train")
    source_lang = option("", "suffix and language of the source files, unless they show it")
    target_lang = option("", "suffix and language of the target files, unless they show it")
    train_sha256 = option("", "checksum of an archive, or of the two sides with a comma between")
    dev_sha256 = option("", "as train_sha256")
    test_sha256 = option("", "as train_sha256")
    tokenize = auto_option("the text is raw, and is to be tokenised")
    casing = option("true", "letter case for the engine", choices=CASINGS)
    subwords = option(0, "SentencePiece pieces for each language; 0 for whole words")
    links = option("", "suffix of your own links, as in TRAIN.SUFFIX, in place of an aligner")
    move_links = option(False, "move the links with the words, in place of aligning again")
    label_aligner = option(
        "", "aligner that teaches the reorderer, if not that of the tables", choices=ALIGNERS.names
    )
    label_pairs = option(0, "training pairs that teach the reorderer; 0 for all")
    gold = option("", "prefix of some pairs with people's links, in GOLD.links, to measure by")
    tags = option("", "suffix of your own source tags, as in TRAIN.de.SUFFIX")
    systems = option(
        "", f"which to build, separated by commas: {', '.join(s.name for s in SYSTEMS)}"
    )
    lm_order = option(5, "order of the language model", low=2, high=6)
    distortion_limit = option(6, "longest jump of the decoder", high=62)
    pop_limit = option(400, "hypotheses scored for each stack", low=1, high=100_000)
    optimiser = parameter_of(
        Tuning.options()["optimiser"]._replace(
            default=None, help="optimiser of the decoder's weights, if not the engine's own"
        )
    )
    source_orders = option(1, "orders of each sentence to translate", low=1, high=100)
    rescore_nbest = option(100, "size of the lists that are rescored", low=1, high=10_000)
    rescore_models = models_option("bag2seq", "seq2seq")  # beside seq2seq, rnnlm adds nothing
    model_preset = parameter_of(WORD_MODELS.options()["preset"]._replace(default="quick"))
    bleu_tokenizer = option("", "sacrebleu's tokeniser for BLEU; by default the target language's")
    one_based = auto_option("your links, and those of gold, count from 1")

    ablation: Compare | None = None
    alone: Compare | None = None
    after_rescoring: Compare | None = None

    def plan(self) -> list[Stage]:
        if (self.dev or self.test) and not self.train:
            raise LopsideError("There is a dev or test set but no training set. Give --train.")
        engine = self.settings(ENGINES)
        self.system_stages = stages = SystemStages.of(self, engine)
        self.designs = choose_systems(self.systems, stages.designs)
        systems = tuple((design.name, self._runs(design)) for design in self.designs)
        self.comparison = Compare(self.workspace, systems, self.trials)
        outputs = tuple((d.name, stages.output(d, self.seed, "dev")) for d in self.designs)
        self.on_dev = ScoreOnDev(self.workspace, outputs, self.preprocessing, self._bleu_tokenizer)
        goals: list[Stage] = [self.comparison, self.on_dev]
        self.reorders = any(design.uses_reorderer for design in self.designs)
        if self.reorders:
            goals += self._plan_reordering_report()
        if rescored := [design for design in self.designs if design.rescored]:
            goals += self._plan_rescoring_report(rescored)
        self._refuse_idle_options(engine, goals)
        return goals

    def run(self) -> None:
        """An end-to-end engine may have written lists unasked, which call for more stages."""
        self._enter()
        if choose_systems(self.systems, self.system_stages.designs) != self.designs:
            self._forget_plan()
            for stage in self.stages:
                stage.run()
        super().run()

    def warm_up(self) -> None:
        super().warm_up()
        detokenize([], self.languages[1])

    def results(self) -> dict[str, Any]:
        return full_report.collect_results(self)

    def report(self, results: dict[str, Any]) -> Report:
        return full_report.make_report(self, results)

    @cached_property
    def languages(self) -> Languages:
        given = self.source_lang or None, self.target_lang or None
        if self.train:
            return corpus_languages(self.train, given, self.encoding)
        if any(code not in (None, demo) for code, demo in zip(given, DEMO_LANGUAGES, strict=True)):
            raise LopsideError("The demo is German-English. Give your corpus with --train.")
        return DEMO_LANGUAGES

    @cached_property
    def corpus(self) -> Prepare:
        prefixes = [self.train, self.dev, self.test]
        if not self.train:
            prefixes = [str(write_demo(self.workspace.folder) / split) for split in SPLITS]
        links = [self.links, "", ""]
        with suppress(LopsideError):  # dev links are optional
            if not is_url(self.dev) and Location.beside(self.dev, self.links):
                links[1] = self.links
        checksums = self.train_sha256, self.dev_sha256, self.test_sha256
        files = tuple(
            self._find(prefix, suffix, checksum) if prefix else None
            for prefix, suffix, checksum in zip(prefixes, links, checksums, strict=True)
        )
        hints = tuple(Hints(language, decided(self.tokenize)) for language in self.languages)
        return Prepare(self.workspace, files, hints, self.encoding, self.settings(Cleaning))

    @cached_property
    def preprocessing(self) -> LearnPreprocessing:
        return LearnPreprocessing(self.workspace, self.corpus, self.casing, self.subwords)

    @cached_property
    def reorderer(self) -> TrainReorderer:
        space, corpus = self.workspace, self.corpus
        trainer = self.settings(SCORERS, tagger=None if self.tags else self.tagger or None)
        links: Stage = corpus
        if not self.links or self.label_aligner:
            words = LearnPreprocessing(space, corpus, self.casing, 0)
            links = self._align(self.labeller, words, None, self.label_pairs)
        elif self.label_pairs:
            raise LopsideError("label_pairs is for an aligner. Add label_aligner, or remove it.")
        tags = trainer.tagger and Tag(space, corpus, spacy_model(trainer.tagger))
        return TrainReorderer(space, corpus, links, tags, trainer, trainer.pretrained)

    @cached_property
    def orders(self) -> Reorder:
        return Reorder(self.workspace, self.reorderer)

    @cached_property
    def table_aligner(self) -> Aligner:
        return self.settings(ALIGNERS)

    @cached_property
    def labeller(self) -> Aligner:
        """The aligner that teaches the reorderer, and that the report measures order by."""
        if self.label_aligner:
            return self.settings(ALIGNERS, aligner=self.label_aligner)
        return self.table_aligner

    @cached_property
    def _bleu_tokenizer(self) -> str | None:
        ScoringRules(tokenizer=self.bleu_tokenizer or "none").check()
        return self.bleu_tokenizer or None

    def _find(self, prefix: str, links: str, checksum: str = "") -> SplitFiles:
        files = SplitFiles.find(prefix, self.languages, links, self.tags, checksum)
        return replace(files, one_based=decided(self.one_based)) if files.links else files

    def _refuse_idle_options(self, engine: Engine, goals: list[Stage]) -> None:
        """Options of parts that no chosen system needs may stay, as in a shared `luigi.cfg`."""
        self.refuse_idle(ENGINES, [engine], "moses_root")
        self.refuse_idle(ALIGNERS, [self.table_aligner, self.labeller])
        if self.reorders:
            self.refuse_idle(SCORERS, [self.reorderer.trainer])
        self.refuse_idle_model_options(goals)
        if self.move_links and self.subwords:
            raise LopsideError("move_links has no effect with subwords. Leave it out.")
        if decided(self.one_based) and not (self.links or self.gold):
            raise LopsideError("one_based has no effect without links or gold. Leave it out.")

    def _plan_reordering_report(self) -> list[Stage]:
        space, reorderer = self.workspace, self.reorderer
        name = ALIGNERS.name_of(self.labeller)
        yardstick = self.settings(ALIGNERS, aligner=name, seed=None, symmetrize=None)
        has_model = isinstance(reorderer.links, Align) and yardstick.is_reusable
        trained = reorderer.links / "model" if has_model else None
        self.test_links = AlignTest(space, self.corpus, yardstick, trained, yardstick.pretrained)
        self.matrices, self.by_gold = ShowMatrices(space, reorderer), None
        if self.gold:
            files = self._find(self.gold, "links")
            self.by_gold = MeasureByGold(space, files, self.encoding, reorderer, yardstick, trained)
        return [self.orders, self.test_links, self.matrices, *filter(None, [self.by_gold])]

    def _plan_rescoring_report(self, designs: list[SystemDesign]) -> list[Stage]:
        """The ablation is that of the last design."""
        space, (source, target) = self.workspace, self.sides(self.preprocessing, None)
        runs = [self.system_stages.reranked(designs[-1], seed) for seed in self.all_seeds]
        self.ablation = self.compare_steps(runs, References((target / "test",)), self._score)
        for kind, model in self.system_stages.word_models:
            if self.settings(WORD_MODELS, kind=kind).can_translate:
                texts = source / "dev", target / "dev", source / "test"
                score = self._score(TranslateAlone(space, model, *texts) / OUTPUT)
                rows = self.ablation.systems[0], (f"{kind} alone", (score,))
                self.alone = Compare(space, rows, self.trials)
        if len(designs) > 1:
            systems = tuple((design.name, self._runs(design)) for design in designs)
            self.after_rescoring = Compare(space, systems, self.trials)
        return [*filter(None, [self.ablation, self.alone, self.after_rescoring])]

    def sides(self, models: LearnPreprocessing, orders: Reorder | None) -> list[Preprocess]:
        source = Preprocess(self.workspace, models, "source", orders)
        return [source, Preprocess(self.workspace, models, "target")]

    def table_links(self, models: LearnPreprocessing, orders: Reorder | None) -> Stage:
        """The user's own links move with the words, so that all systems rest on the same ones."""
        if not models.pieces:
            if orders and (self.links or self.move_links or self.table_aligner.reads_plain_text):
                return MoveLinks(self.workspace, self.table_links(models, None), orders)
            if self.links:
                return self.corpus
        return self._align(self.table_aligner, models, orders)

    def _align(
        self, aligner: Aligner, models: LearnPreprocessing, orders: Reorder | None, pairs: int = 0
    ) -> Align:
        if aligner.reads_plain_text:
            if models.pieces:
                problem = f"The aligner {ALIGNERS.name_of(aligner)} cannot link subwords"
                raise LopsideError(f"{problem}. Name it as label_aligner, and not as aligner.")
            models = LearnPreprocessing(self.workspace, self.corpus, "keep", 0)
        source, target = self.sides(models, orders)
        return Align(self.workspace, source, target, aligner, aligner.pretrained, pairs)

    def _runs(self, design: SystemDesign) -> tuple[Score, ...]:
        outputs = (self.system_stages.output(design, seed, "test") for seed in self.all_seeds)
        return tuple(map(self._score, outputs))

    def _score(self, output: File) -> Score:
        return Score(self.workspace, output, self.preprocessing, self._bleu_tokenizer)
