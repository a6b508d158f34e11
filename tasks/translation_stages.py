"""Stages that train, tune and run a phrase-based system, on either engine."""

from dataclasses import replace
from pathlib import Path

from mtcore.engine import engine_protocol as engine
from mtcore.engine.builtin_engine import BuiltinEngine
from mtcore.engine.engine_protocol import AlignedFiles, Engine, Tuning
from mtcore.formats.moses_ini import (
    LINEAR_ORDERING,
    REORDERING,
    START_WEIGHTS,
    System,
    read_ini,
    write_ini,
)
from mtcore.formats.nbest import read_nbest, renumber_file
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from mtcore.text.tokens import write_sentences
from tasks.framework.shards import Sharded, Share
from tasks.framework.stage import Stage, Value
from tasks.framework.work_directory import Workspace
from tasks.reordering_stages import TrainReorderer
from tasks.text_stages import Spell
from tasks.word_model_stages import OUTPUT
from third_party.engines.moses import MosesEngine

ENGINES = ("builtin", "moses")


def make_engine(name: str, workspace: Workspace) -> Engine:
    if name == "moses":
        return MosesEngine(workspace.moses_root, workspace.threads, workspace.memory_mb)
    return BuiltinEngine(workspace.threads, workspace.memory_mb)


class TrainLanguageModel(Stage):
    engine: str = Value()
    text: Spell = Value()
    order: int = Value()

    holds_corpus = True

    def build(self, folder: Path) -> None:
        tool = make_engine(self.engine, self.workspace)
        tool.train_language_model(self.text.folder / "train", self.order, folder)

    @property
    def path(self) -> Path:
        return self.folder / engine.LANGUAGE_MODEL


class TrainTables(Stage):
    """Both tables. A system with distance reordering leaves the second unused."""

    engine: str = Value()
    source: Spell = Value()
    target: Spell = Value()
    links: Stage = Value()

    uses_threads = holds_corpus = True

    def build(self, folder: Path) -> None:
        sides = self.source.folder / "train", self.target.folder / "train"
        corpus = AlignedFiles(*sides, self.links.folder / "train.links")
        make_engine(self.engine, self.workspace).train_tables(corpus, True, folder)


class Tune(Stage):
    """A tuned `moses.ini`. With `ordering`, that model's LOP matrix is a feature of the decoder."""

    tables: TrainTables = Value()
    language_model: TrainLanguageModel = Value()
    msd: bool = Value()
    ordering: TrainReorderer | None = Value()
    distortion_limit: int = Value()
    pop_limit: int = Value()
    tuning: Tuning = Value()

    uses_threads = True

    def build(self, folder: Path) -> None:
        weights = {
            name: start for name, start in START_WEIGHTS.items() if self.msd or name != REORDERING
        }
        system = System(
            self.tables.folder / engine.PHRASE_TABLE,
            self.language_model.path,
            self.tables.folder / engine.REORDERING_TABLE if self.msd else None,
            weights | ({LINEAR_ORDERING: (0.1,)} if self.ordering else {}),
            self.distortion_limit,
            pop_limit=self.pop_limit,
        )
        dev = self.tables.source.folder / "dev", self.tables.target.folder / "dev"
        tuned = self.engine_for("dev").tune(system, *dev, self.tuning, folder)
        write_ini(replace(system, weights=tuned), folder / "moses.ini")

    def engine_for(self, split: str, rows: range | None = None) -> Engine:
        """Only the built-in decoder has the LOP feature, which needs these sentences' matrices."""
        if self.ordering is None:
            return make_engine(self.tables.engine, self.workspace)
        matrices = self.ordering.load().matrices(self.ordering.source(split))
        own = matrices[rows.start : rows.stop] if rows else matrices
        return BuiltinEngine(self.workspace.threads, matrices=own)


class Decode(Sharded):
    """A split's n-best lists, and the best of each as `OUTPUT`."""

    system: Tune = Value()
    split: str = Value()
    nbest: int = Value()

    uses_threads = True

    def build_share(self, folder: Path, share: Share) -> None:
        lines = read_lines(self.system.tables.source.folder / self.split)
        rows, source = share.of(len(lines)), folder / "source"
        if not rows:
            return
        write_lines(source, (lines[row] for row in rows))
        system = read_ini(self.system.folder / "moses.ini")
        self.system.engine_for(self.split, rows).decode(system, source, self.nbest, folder)
        write_sentences(
            folder / OUTPUT, (one[0].tokens for one in read_nbest(folder / engine.NBEST))
        )
        if rows.start:
            renumber_file(folder / engine.NBEST, rows.start)
