"""The built-in engine: Moses' phrase-based system with nothing to compile."""

from dataclasses import dataclass
from pathlib import Path

from mtcore.engine import engine_protocol as engine
from mtcore.engine.decoder.decoder import Decoder, Matrices
from mtcore.engine.decoder.tuning_loop import tune
from mtcore.engine.engine_protocol import AlignedFiles, Tuning, read_aligned
from mtcore.engine.ngram.kneser_ney import estimate
from mtcore.engine.phrases.train_tables import train_tables
from mtcore.errors import require_same_length
from mtcore.formats.arpa import write_arpa
from mtcore.formats.moses_ini import System
from mtcore.formats.nbest import write_nbest
from mtcore.formats.weights import Weights
from mtcore.text.tokens import read_sentences


@dataclass(frozen=True)
class BuiltinEngine:
    threads: int = 1
    memory_mb: int = 2048
    matrices: Matrices | None = None
    """The LOP matrices of the text to tune on or decode, for a `LinearOrdering` feature."""

    def check(self) -> None:
        """It needs nothing from outside."""

    def train_language_model(self, text: Path, order: int, folder: Path) -> None:
        write_arpa(folder / engine.LANGUAGE_MODEL, *estimate(read_sentences(text), order))

    def train_tables(self, corpus: AlignedFiles, msd: bool, folder: Path) -> None:
        tables = folder / engine.PHRASE_TABLE, folder / engine.REORDERING_TABLE if msd else None
        train_tables(*read_aligned(corpus), *tables, self.memory_mb, self.threads)

    def tune(
        self, system: System, source: Path, reference: Path, tuning: Tuning, folder: Path
    ) -> Weights:
        sentences, references = read_sentences(source), read_sentences(reference)
        require_same_length((source, len(sentences)), (reference, len(references)))
        decoder = Decoder(system, sentences, self.threads, self.matrices)
        return tune(decoder, references, tuning, self.threads)

    def decode(self, system: System, source: Path, nbest: int, folder: Path) -> None:
        decoder = Decoder(system, read_sentences(source), self.threads, self.matrices)
        write_nbest(folder / engine.NBEST, decoder.nbest(nbest))
