"""Translate with the built-in decoder and anyone's `moses.ini`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from mtcore.engine.decoder.decoder import Decoder
from mtcore.engine.decoder.decoder_models import DecoderModels
from mtcore.engine.ngram.automaton import NgramModel
from mtcore.engine.ngram.binary_model import load_language_model
from mtcore.formats.bitext import lines_to_translate
from mtcore.formats.moses_ini import System
from mtcore.formats.nbest import Hypothesis
from mtcore.formats.treebank import read_tags
from mtcore.io.reading import name_of
from mtcore.text.languages import language_of_file, lower
from mtcore.text.tokens import Sentence, escape, plain_form, respellings, unescape
from mtcore.text.unicode_forms import standard_token
from reorder.examples import Text
from reorder.reorderer import Reorderer
from third_party.kenlm_automaton import open_kenlm
from third_party.kenlm_binary import is_kenlm
from third_party.preparation import Hints, Preparation


def read_source(path: Path | None, tags: Path | None, hints: Hints, encoding: str) -> Text:
    """The user's tokens. All of them are needed at once, to filter the tables."""
    preparation = Preparation(language_of_file(name_of(path))).with_hints(hints)
    lines = list(chain.from_iterable(lines_to_translate(path, encoding, None)))
    if tags is None:
        return Text(list(map(preparation.tokens, lines)))
    text = Text.of_tagged(lines, read_tags(tags, encoding), preparation, (name_of(path), tags))
    text.check_tags(tags)
    return text


def translate_text(
    system: System, text: Text, lop: Path | None, nbest: int, pop_limit: int | None, threads: int
) -> Iterator[list[Hypothesis]]:
    """The n-best list of each sentence. `lop` is the model of any LinearOrdering feature."""
    matrices = Reorderer.load(lop).matrices(text) if lop else None
    system = replace(system, pop_limit=pop_limit or system.pop_limit)
    models = DecoderModels.of(system, _open_model)
    sentences = _as_in_table(text.words, models)
    return Decoder(system, sentences, threads, matrices, models).nbest(nbest)


def _open_model(path: Path) -> NgramModel:
    return open_kenlm(path) if is_kenlm(path) else load_language_model(path)


def _as_in_table(sentences: Sequence[Sentence], models: DecoderModels) -> list[Sentence]:
    """Each token in the first of its spellings that the table has, or else in its standard one."""
    spell = escape if _is_escaped(sentences, models) else str
    spellings = {token: _spellings(token, spell) for token in set(chain.from_iterable(sentences))}
    doubtful = {form for forms in spellings.values() if len(forms) > 1 for form in forms}
    known = models.known_words(sorted(doubtful)) if doubtful else set()
    chosen = {
        t: next(filter(known.__contains__, forms), forms[0]) for t, forms in spellings.items()
    }
    return [[chosen[token] for token in sentence] for sentence in sentences]


def _is_escaped(sentences: Sequence[Sentence], models: DecoderModels) -> bool:
    """Whether the table has Moses' escapes. It has, unless it knows more of the text without."""
    plain = [list(map(plain_form, words)) for words in sentences]
    plain += [list(map(str.lower, words)) for words in plain]
    escaped = [list(map(escape, words)) for words in plain]
    if escaped == plain:
        return True
    with_escapes, without = models.count_phrases([escaped, plain])
    return with_escapes >= without


def _spellings(token: str, spell: Callable[[str], str]) -> list[str]:
    """The spellings under which a table may have a token."""
    forms = [standard_token(token), *respellings(token), lower(plain_form(token), "tr")]
    return list(dict.fromkeys(spell(unescape(form)) for form in forms if form))
