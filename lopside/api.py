"""The functions of the Python API. Their `**settings` are the flags of the matching commands."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

from mtcore.align.aligner_protocol import align
from mtcore.errors import LopsideError, require_same_length
from mtcore.formats.links import check_links, parse_links
from mtcore.formats.nbest_files import LoneScore, read_nbest, write_nbest
from mtcore.formats.weights import Weights
from mtcore.io.writing import protect_inputs
from mtcore.settings import with_setting_arguments
from mtcore.text.subword_marks import whole_words
from mtcore.text.tokens import split_api_lines
from reorder.examples import Examples, Text
from reorder.reorderer import Reorderer
from reorder.scorers.scorer_table import SCORERS
from rescoring import compare_systems
from rescoring.models.model_files import load_model
from rescoring.models.model_table import WORD_MODELS
from rescoring.models.trainer_protocol import SavableModel, TrainingText
from rescoring.nbest import pooling, reranking, score_and_expand, search_tuning
from rescoring.nbest.feature_matrix import Table, read_references
from rescoring.nbest.list_batches import Batch, RawLanguages, read_list_batches
from rescoring.nbest.nbest_settings import Expansion, Reranking
from rescoring.search.bag_search import SearchSettings, evenly, order_words
from rescoring.wordmodel import WordModel
from third_party.aligners.aligner_table import ALIGNERS
from third_party.sacrebleu_scoring import Scoring, bleu_tokenizer_for

Texts = Sequence[str] | Sequence[Sequence[str]]
Function = TypeVar("Function", bound=Callable[..., Any])


def _takes(*sources: Any) -> Callable[[Function], Function]:
    """Show the settings in the function's signature, and refuse any other keyword."""

    def decorate(function: Function) -> Function:
        options = {name: option for source in sources for name, option in source.options().items()}
        signature = with_setting_arguments(function, options)

        @wraps(function)
        def checked(*arguments: Any, **keywords: Any) -> Any:
            signature.bind(*arguments, **keywords)
            return function(*arguments, **keywords)

        checked.__signature__ = signature  # type: ignore[attr-defined]
        return cast(Function, checked)

    return decorate


@_takes(SCORERS, ALIGNERS)
def train_reorderer(
    source: Sequence[str],
    target: Sequence[str] | None = None,
    *,
    links: Sequence[str] | None = None,
    **settings: Any,
) -> Reorderer:
    """Learn to put source lines into the target's order.

    Give the `target` lines to align with, or lines of `links` such as "0-0 2-1".
    """
    words, trainer = split_api_lines(source), SCORERS.from_options(settings)
    if links is not None:
        linked = parse_links([line.rstrip("\r\n") for line in links], "links")
        check_links(linked, "links", "source", words)
    elif target is not None:
        linked = align(words, split_api_lines(target), ALIGNERS.from_options(settings))
    else:
        raise LopsideError("There is nothing to learn the order from. Give target or links.")
    return Reorderer.train(Examples(Text(words), linked), trainer=trainer)


@_takes(WORD_MODELS)
def train_word_model(
    kind: str, lines: Sequence[str], *, source: Sequence[str] | None = None, **settings: Any
) -> SavableModel:
    """A model of any kind that `lopside lm train` has. It has a `save(path)` method."""
    text = TrainingText(split_api_lines(lines), None if source is None else split_api_lines(source))
    return WORD_MODELS.from_options(settings | {"kind": kind}).train(text)


def load_word_model(name: str | Path) -> WordModel:
    """A saved model, an ARPA or KenLM file, or `hf:` and the name of a pretrained model."""
    return load_model(name)


@_takes(SearchSettings)
def order(
    bags: Sequence[str],
    models: Sequence[WordModel],
    *,
    weights: Sequence[float] | None = None,
    source: Sequence[str] | None = None,
    **settings: Any,
) -> list[str]:
    """Each line's words in their best order, under a log-linear mix of the models."""
    if not models or len(weights or models) != len(models):
        raise LopsideError("Give one model or more, and a weight for each or for none.")
    if source is not None:
        require_same_length(("bags", len(bags)), ("source", len(source)))
    mix = list(zip(models, weights, strict=True)) if weights else evenly(models)
    units = list(map(whole_words, split_api_lines(bags)))
    sources = split_api_lines(source) if source else None
    ordered = order_words(units, mix, SearchSettings.from_options(settings), sources)
    return list(map(" ".join, ordered))


@_takes(Expansion)
def rescore(
    lists: str | Path,
    output: str | Path,
    models: Sequence[WordModel],
    *,
    source: str | Path | None = None,
    expand: bool = False,
    weights: Weights | None = None,
    tokenize: str | None = None,
    tokenize_source: str | None = None,
    lone_score: LoneScore = None,
    **settings: Any,
) -> None:
    """Write the lists with a feature for each model, and with `expand` also new hypotheses."""
    protect_inputs(Path(output), [Path(source) if source else None])
    batches = _batches(lists, source, RawLanguages(tokenize, tokenize_source), lone_score)
    expansion = Expansion.from_options(settings) if expand else None
    rescored = score_and_expand.rescore(batches, models, expansion, search_weights=weights)
    write_nbest(Path(output), rescored)


def tune_search(
    lists: str | Path,
    *references: str | Path,
    models: Sequence[WordModel],
    source: str | Path | None = None,
    beam: int = Expansion.beam,
    drafts: int = Expansion.drafts,
    metric: str = Reranking.metric,
    tokenize: str | None = None,
    tokenize_source: str | None = None,
    lone_score: LoneScore = None,
) -> Weights:
    """The `weights` for `rescore` with `bag="list"`."""
    batches = _batches(lists, source, RawLanguages(tokenize, tokenize_source), lone_score)
    scoring, files = _scoring(references, tokenize), (Path(lists), Path(references[0]))
    search = Expansion(beam=beam, drafts=drafts)
    return search_tuning.tune_search(
        batches, models, scoring, search.beam, Reranking(metric), 1, files, search.drafts
    )


def _scoring(references: Sequence[str | Path], raw_language: str | None) -> Scoring:
    paths, tokenizer = list(map(Path, references)), bleu_tokenizer_for(raw_language)
    return read_references(paths, tokenizer=tokenizer, language=raw_language)


def _batches(
    lists: str | Path, source: str | Path | None, raw: RawLanguages, lone_score: LoneScore
) -> Iterator[Batch]:
    return read_list_batches(
        Path(lists), Path(source) if source else None, "utf-8", raw, lone_score
    )


def pool(files: Sequence[str | Path], output: str | Path, *, lone_score: LoneScore = None) -> None:
    """Write one list for each sentence from several systems' outputs or lists."""
    protect_inputs(Path(output), paths := list(map(Path, files)))
    write_nbest(Path(output), pooling.pool(paths, lone_score=lone_score))


@_takes(Reranking)
def tune(
    lists: str | Path,
    *references: str | Path,
    tokenize: str | None = None,
    lone_score: LoneScore = None,
    **settings: Any,
) -> Weights:
    """Weights by feature name, for the best bleu, chrf or ter against the reference files."""
    tuning, scoring = Reranking.from_options(settings), _scoring(references, tokenize)
    table = Table.of(read_nbest(Path(lists), lone_score=lone_score), tuning.feature)
    return reranking.tune_weights(table, scoring, tuning, files=(Path(lists), Path(references[0])))


def rerank(
    lists: str | Path,
    weights: Weights | None = None,
    *,
    tokenize: str | None = None,
    lone_score: LoneScore = None,
) -> list[str]:
    """The best line of each list. With no weights, that is the decoder's."""
    scoring = Scoring([[""]], tokenizer=bleu_tokenizer_for(tokenize), language=tokenize)
    ranked = reranking.rerank(
        read_nbest(Path(lists), lone_score=lone_score), weights, scoring=scoring
    )
    return list(map(reranking.first_text, ranked))


def compare(
    reference: Texts,
    systems: Mapping[str, Texts],
    *,
    lowercase: bool = False,
    tokenizer: str | None = None,
    target_lang: str | None = None,
    trials: int = 10_000,
    seed: int = 1,
) -> list[dict[str, Any]]:
    """A row for each system, against the first, as `lopside compare --json`.

    A list of lists of lines is several references, or a system's several runs.
    """
    if not (isinstance(systems, Mapping) and systems):
        raise LopsideError("There is nothing to compare. Give a dict from names to lists of lines.")
    references = _texts(reference, "the reference")
    runs = {name: _texts(texts, name) for name, texts in systems.items()}
    named = [("the reference", references), *runs.items()]
    require_same_length(*((name, len(lines)) for name, texts in named for lines in texts))
    scoring = compare_systems.scoring_for(references, lowercase, tokenizer, target_lang)
    statistics = [(name, list(map(scoring.statistics, texts))) for name, texts in runs.items()]
    return compare_systems.compare(statistics, trials, seed)


def _texts(given: Any, name: str) -> list[list[str]]:
    def items(value: Any) -> list[Any]:
        if isinstance(value, str | bytes) or not isinstance(value, Iterable):
            remedy = "Give a list of lines, or a list of such lists: one for each reference or run"
            raise LopsideError(f"Expected lines for {name}, but got {value!r:.40}. {remedy}.")
        return list(value)

    outer = items(given)
    if all(isinstance(line, str) for line in outer):
        return [outer]
    return [text for inner in outer for text in _texts(inner, name)]
