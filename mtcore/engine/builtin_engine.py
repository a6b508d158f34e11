"""The built-in engine: Moses' phrase-based system with nothing to compile."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mtcore.engine import engine_protocol as engine
from mtcore.engine.decoder.decoder import Decoder
from mtcore.engine.decoder.decoder_models import DecoderModels
from mtcore.engine.decoder.tuning_loop import tune
from mtcore.engine.engine_protocol import (
    AlignedFiles,
    Decoding,
    PhraseBasedEngine,
    Source,
    Tuning,
    read_aligned,
    read_dev,
)
from mtcore.engine.ngram.arpa import stream_arpa
from mtcore.engine.ngram.automaton import automaton_bytes
from mtcore.engine.ngram.binary_model import save_automaton
from mtcore.engine.ngram.kneser_ney import KneserNey
from mtcore.engine.phrases.train_tables import train_tables
from mtcore.formats.moses_ini import System
from mtcore.formats.nbest_files import write_nbest
from mtcore.formats.weights import Weights
from mtcore.text.tokens import read_sentences
from mtcore.variants import Job


class BuiltinEngine(PhraseBasedEngine):
    has_lop_feature = True

    def train_language_model(self, text: Path, order: int, job: Job) -> None:
        with tempfile.TemporaryDirectory(dir=job.folder) as scratch:
            model = KneserNey(read_sentences(text), order, job._replace(folder=Path(scratch)))
            orders = map(model.ngrams, range(1, order + 1))
            arpa = job.folder / engine.LANGUAGE_MODEL
            stream_arpa(arpa, model.vocabulary, model.sizes, orders)
            if automaton_bytes(model.sizes) < (job.memory_mb << 20) // 2:
                save_automaton(arpa, model)

    def train_tables(self, corpus: AlignedFiles, msd: bool, job: Job) -> None:
        phrases = job.folder / engine.PHRASE_TABLE
        reordering = job.folder / engine.REORDERING_TABLE if msd else None
        train_tables(*read_aligned(corpus), phrases, reordering, job.memory_mb, job.threads)

    def tune(
        self, system: System, dev: Source, references: Sequence[Path], tuning: Tuning, job: Job
    ) -> Weights:
        sentences, *targets = read_dev(dev, references)
        if tuning.pop_limit:
            system = replace(
                system, pop_limit=min(filter(None, (system.pop_limit, tuning.pop_limit)))
            )
        decoder = Decoder(system, sentences, job.threads, dev.matrices)
        return tune(decoder, targets, tuning, job.threads)

    def decode(self, system: System, source: Source, nbest: int, job: Job) -> None:
        decoder = Decoder(system, read_sentences(source.path), job.threads, source.matrices)
        write_nbest(job.folder / engine.NBEST, decoder.nbest(nbest))

    def start(self, system: System, threads: int) -> Decoding:
        models = DecoderModels(system)
        return lambda sentences, matrices, nbest: list(
            map(list, Decoder(system, sentences, threads, matrices, models).nbest(nbest))
        )
