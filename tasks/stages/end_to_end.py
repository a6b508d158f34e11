"""Stages that train and run an engine that learns from text alone, such as the user's own."""

from pathlib import Path

from mtcore.engine.engine_protocol import NBEST, EndToEndEngine, TrainingFiles
from mtcore.errors import LopsideError
from mtcore.formats.nbest_files import parse_nbest, peek_for_lists, write_nbest
from mtcore.io.locations import Location
from mtcore.io.reading import read_lines, stream_lines
from mtcore.io.writing import write_lines
from tasks.framework.stage import Stage, Value
from tasks.stages.text import Preprocess
from tasks.stages.word_models import MODEL, OUTPUT


class TrainEngine(Stage):
    """The engine's own `MODEL` folder, in which it may store paths, and go on writing later."""

    engine: EndToEndEngine = Value()
    scripts: tuple[Location, ...] = Value()
    source: Preprocess = Value()
    target: Preprocess = Value()
    seed: int = Value()

    uses_threads = uses_gpu = holds_corpus = builds_in_place = True

    def build(self, folder: Path) -> None:
        sides = self.source.folder, self.target.folder
        text = TrainingFiles(*(side / split for split in ("train", "dev") for side in sides))
        (folder / MODEL).mkdir()
        self.engine.train(text, folder / MODEL, self.seed, self.workspace.job(folder))


class RunEngine(Stage):
    """A split's `OUTPUT`, and `NBEST` if the engine writes lists."""

    engine: EndToEndEngine = Value()
    scripts: tuple[Location, ...] = Value()
    model: TrainEngine = Value()
    split: str = Value()
    nbest: int = Value()

    uses_threads = uses_gpu = True

    def build(self, folder: Path) -> None:
        source = self.model.source.folder / self.split
        job = self.workspace.job(folder)
        written = self.engine.translate(
            self.model.folder / MODEL, source, self.nbest, self.model.seed, job
        )
        sentences = read_lines(source)
        has_lists, lines = peek_for_lists(stream_lines(written))
        if has_lists:
            lists = list(parse_nbest(lines, "The engine's output"))
            if not any(sentences[len(lists) :]):  # an empty line may have no list
                lists += [[] for _ in sentences[len(lists) :]]
            missing = (k for k, pair in enumerate(zip(lists, sentences, strict=False)) if pair[1])
            if (gap := next((k for k in missing if not lists[k]), None)) is not None:
                raise LopsideError(f"The engine wrote no list with id {gap}. Count ids from 0.")
            write_nbest(folder / NBEST, lists)
            lines = (entries[0].text if entries else "" for entries in lists)
        output = list(lines)
        if len(output) != len(sentences):
            kind = "lists" if has_lists else "lines"
            problem = f"The engine wrote {len(output)} {kind} for the {len(sentences)} of {source}"
            raise LopsideError(f"{problem}. Make it answer every line, an empty one too.")
        write_lines(folder / OUTPUT, output)
        written.unlink()

    @property
    def has_lists(self) -> bool:
        return (self.folder / NBEST).exists()
