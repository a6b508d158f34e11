"""The experiment's graph of stages."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path

from mtcore.corpus import Cleaning
from mtcore.download import is_url, sha256_of
from mtcore.engine import Tuning
from mtcore.errors import LopsideError
from mtcore.locations import Location, SplitFiles
from mtcore.threads import core_count
from pipeline.demo import write_demo
from pipeline.settings import Settings
from reorder.scorer import Training
from rescoring.settings import Bag2seqTraining, Expansion
from tasks.evaluation import Compare, Score
from tasks.reordering import MoveLinks, Reorder, TrainReorderer
from tasks.rescore import Rerank, Rescore, TrainBag2seq
from tasks.stage import Stage, Workspace
from tasks.text import SPLITS, Align, LearnSpelling, Prepare, Spell
from tasks.translation import Decode, TrainLanguageModel, TrainTables, Tune, make_engine
from third_party.fast_align import find_fast_align
from third_party.scoring import Scoring


class Plan:
    """Making one checks the settings, the files and the outside tools, and starts no long work."""

    def __init__(self, settings: Settings) -> None:
        settings.check()
        self.settings = settings
        root = Path(settings.moses_root) if settings.moses_root else None
        folder = Path(settings.work_dir).expanduser().resolve()
        self.space = Workspace(folder, settings.threads or core_count(), settings.memory_mb, root)
        make_engine(settings.engine, self.space).check()
        if settings.aligner == "fast_align":
            find_fast_align()
        Scoring([""], tokenizer=settings.bleu_tokenizer)
        seeds = range(settings.seed, settings.seed + settings.seeds)
        systems = tuple(
            (name, tuple(self._score(name, seed) for seed in seeds))
            for name in settings.system_names
        )
        self.comparison = Compare(self.space, systems, settings.trials)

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
            given.tagger or None,
            given.encoder,
            given.encoder_layers or None,
            given.seed,
        )
        words = LearnSpelling(self.space, self.corpus, given.casing, 0)
        training.check()
        links, contents = self._links(words, None), _contents(given.tagger, given.encoder)
        return TrainReorderer(self.space, self.corpus, links, training, contents)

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

    def _reranked(self, system: Tune) -> Rerank:
        given = self.settings
        training = Bag2seqTraining(given.bag2seq_width, given.bag2seq_passes, given.seed)
        model = TrainBag2seq(self.space, system.tables.target, training)
        expansion = Expansion(given.rescore_top, given.rescore_beam, given.rescore_max_shift)
        lists = (
            Decode(self.space, system, split, given.rescore_nbest) for split in ("dev", "test")
        )
        return Rerank(self.space, *(Rescore(self.space, one, model, expansion) for one in lists))

    def _score(self, name: str, seed: int) -> Score:
        output: Stage
        if name == "rescored":
            output = self._reranked(self._tuned("reordered-msd", seed))
        else:
            output = Decode(self.space, self._tuned(name, seed), "test", 1)
        return Score(self.space, output, self._spelling, self.settings.bleu_tokenizer)


def _contents(*names: str) -> tuple[str, ...]:
    """The hashes of the files of any pretrained model that is a local folder."""
    files = (file for name in names if name for file in sorted(Path(name).rglob("*")))
    return tuple(sha256_of(file) for file in files if file.is_file())
