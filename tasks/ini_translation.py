"""Translate with the built-in decoder and anyone's `moses.ini`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mtcore.engine.decoder.decoder import Decoder
from mtcore.engine.decoder.decoder_models import DecoderModels
from mtcore.formats.bitext import stream_side
from mtcore.formats.moses_ini import System
from mtcore.formats.nbest import Hypothesis
from mtcore.text.tokens import Sentence, escape, unescape
from reorder.examples import Text
from reorder.reorderer import Reorderer
from third_party.kenlm_automaton import open_kenlm
from third_party.kenlm_binary import is_kenlm
from third_party.moses_tokenizer import splitter


def read_source(path: Path | None, raw_language: str | None, encoding: str) -> list[Sentence]:
    """Escaped, as the tables are. All of it is needed at once, to filter them."""
    sentences = map(splitter(raw_language), stream_side(path, "source", encoding))
    return [[escape(unescape(token)) for token in sentence] for sentence in sentences]


def translate_text(
    system: System, text: Text, lop: Path | None, nbest: int, pop_limit: int | None, threads: int
) -> Iterator[list[Hypothesis]]:
    """`lop` is the model of any LinearOrdering feature."""
    matrices = Reorderer.load(lop).matrices(text) if lop else None
    system, path = replace(system, pop_limit=pop_limit or system.pop_limit), system.language_model
    models = DecoderModels(system, open_kenlm(path) if is_kenlm(path) else None)
    return Decoder(system, text.words, threads, matrices, models).nbest(nbest)
