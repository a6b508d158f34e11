"""Stages that train, tune and run a phrase-based system, on either engine."""

from dataclasses import replace
from pathlib import Path

from mtcore import engine
from mtcore.builtin import BuiltinEngine
from mtcore.engine import AlignedFiles, Engine, Tuning
from mtcore.nbest import read_nbest
from mtcore.system import LINEAR_ORDERING, REORDERING, START_WEIGHTS, System, read_ini, write_ini
from mtcore.text import write_sentences
from tasks.reordering import TrainReorderer
from tasks.stage import Stage, Value, Workspace
from tasks.text import Spell
from third_party.moses import MosesEngine

ENGINES = ("builtin", "moses")
OUTPUT = "output"


def make_engine(name: str, workspace: Workspace) -> Engine:
    if name == "moses":
        return MosesEngine(workspace.moses_root, workspace.threads, workspace.memory_mb)
    return BuiltinEngine(workspace.threads, workspace.memory_mb)


class TrainLanguageModel(Stage):
    engine: str = Value()
    text: Spell = Value()
    order: int = Value()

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

    def engine_for(self, split: str) -> Engine:
        if self.ordering is None:
            return make_engine(self.tables.engine, self.workspace)
        matrices = self.ordering.load().matrices(self.ordering.corpus.source(split))
        return BuiltinEngine(self.workspace.threads, matrices=matrices)


class Decode(Stage):
    """A split's n-best lists, and the best of each as `OUTPUT`."""

    system: Tune = Value()
    split: str = Value()
    nbest: int = Value()

    def build(self, folder: Path) -> None:
        system, source = read_ini(self.system.folder / "moses.ini"), self.system.tables.source
        self.system.engine_for(self.split).decode(
            system, source.folder / self.split, self.nbest, folder
        )
        write_sentences(
            folder / OUTPUT, (one[0].tokens for one in read_nbest(folder / engine.NBEST))
        )
