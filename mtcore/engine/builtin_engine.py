"""The built-in engine: Moses' phrase-based system with nothing to compile."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from mtcore.engine import engine_protocol as engine
from mtcore.engine.decoder.decoder import Decoder, decoding
from mtcore.engine.decoder.decoder_models import DecoderModels
from mtcore.engine.decoder.search_limits import quickest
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
from mtcore.engine.ngram.automaton import (
    LN_10,
    NgramModel,
    Ngrams,
    automaton_bytes,
    build_automaton,
)
from mtcore.engine.ngram.binary_model import packed
from mtcore.engine.ngram.kneser_ney import KneserNey
from mtcore.engine.phrases.train_tables import train_tables
from mtcore.formats.moses_ini import System
from mtcore.formats.nbest_files import write_nbest
from mtcore.formats.weights import Weights
from mtcore.io.binary_copy import save_copy
from mtcore.kernels.quantisation import LEVELS, nearest_levels
from mtcore.settings import setting
from mtcore.text.tokens import read_sentences
from mtcore.variants import Job

_PRUNED_FROM = 3


class BuiltinEngine(PhraseBasedEngine):
    prune: bool = setting(True, "make the built-in engine's tables and language model small")
    most_translations: int | None = setting(
        None, "translations of a phrase that a pruned table keeps", low=1, auto=True
    )

    has_lop_feature = has_early_distortion = True

    @property
    def idle(self) -> dict[str, str]:
        return {} if self.prune else {"most_translations": "unless prune is on"}

    def train_language_model(self, text: Path, order: int, job: Job) -> None:
        sentences = read_sentences(text)
        is_pruned = self.prune and sum(map(len, sentences)) >= engine.LARGE_CORPUS
        arpa = job.folder / engine.LANGUAGE_MODEL
        with tempfile.TemporaryDirectory(dir=job.folder) as scratch:
            there = job._replace(folder=Path(scratch))
            model = KneserNey(sentences, order, there, _PRUNED_FROM if is_pruned else None)

            def orders() -> Iterator[Iterator[Ngrams]]:
                parts = map(model.ngrams, range(1, order + 1))
                return (map(_quantised, part) for part in parts) if self.prune else parts

            stream_arpa(arpa, model.vocabulary, model.sizes, orders())
            if automaton_bytes(model.sizes) < (job.memory_mb << 20) // 4:
                automaton = build_automaton(model.sizes, chain.from_iterable(orders()))
                save_copy(packed(NgramModel(model.vocabulary, automaton, order)), [arpa])

    def train_tables(self, corpus: AlignedFiles, msd: bool, job: Job) -> None:
        phrases = job.folder / engine.PHRASE_TABLE
        reordering = job.folder / engine.REORDERING_TABLE if msd else None
        resources = job.memory_mb, job.threads
        pruning = self.prune, self.most_translations
        train_tables(*read_aligned(corpus), phrases, reordering, *resources, *pruning)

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

    def quickened(
        self, system: System, dev: Source, references: Sequence[Path], metric: str, job: Job
    ) -> System:
        sentences, *targets = read_dev(dev, references)
        return quickest(Decoder(system, sentences, job.threads, dev.matrices), targets, metric)

    def decode(self, system: System, source: Source, nbest: int, job: Job) -> None:
        decoder = Decoder(system, read_sentences(source.path), job.threads, source.matrices)
        write_nbest(job.folder / engine.NBEST, decoder.nbest(nbest))

    def start(self, system: System, threads: int) -> Decoding:
        return decoding(system, DecoderModels.of(system), threads)


def _quantised(ngrams: Ngrams) -> Ngrams:
    scores, backoffs = (LEVELS[nearest_levels(logs * LN_10)] / LN_10 for logs in ngrams[1:])
    return Ngrams(ngrams.words, scores, backoffs)
