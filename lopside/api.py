"""The functions of the Python API. Their `**settings` are the flags of the matching commands."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

from mtcore.errors import LopsideError, match_lengths, require_same_length
from mtcore.formats.corpora.columns import Side
from mtcore.formats.links import counted_from_zero
from mtcore.formats.nbest_files import LoneScore, read_nbest, write_nbest
from mtcore.formats.weights import Weights
from mtcore.io.writing import protect_inputs
from mtcore.settings import with_setting_arguments
from mtcore.text.tokens import api_lines
from reorder.reorderer import Reorderer
from reorder.scorers.scorer_table import SCORERS
from reorder.training import Labelling, chosen_aligner, train_on_split
from rescoring import compare_systems
from rescoring.models.model_files import load_model
from rescoring.models.model_table import WORD_MODELS
from rescoring.models.model_text import preparations_for, prepare_text
from rescoring.models.trainer_protocol import SavableModel
from rescoring.nbest import pooling, reranking, score_and_expand, search_tuning
from rescoring.nbest.feature_matrix import Table
from rescoring.nbest.list_batches import Batch, read_list_batches
from rescoring.nbest.nbest_settings import Expansion, Reranking
from rescoring.nbest.references import ScoringOptions
from rescoring.search.bag_search import SearchSettings, evenly
from rescoring.search.ordering_filter import OrderingFilter
from rescoring.wordmodel import WordModel
from third_party.aligners.aligner_table import ALIGNERS
from third_party.corpus_split import Split
from third_party.learn_preparation import SideText
from third_party.preparation import Hints
from third_party.sacrebleu_scoring import Scoring, ScoringRules

Texts = Sequence[str] | Sequence[Sequence[str]]
Tokenize = str | bool | None
"""Whether text is raw, or the language of raw text. With None, the text shows it."""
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
    tokenize: Tokenize = None,
    tokenize_target: Tokenize = None,
    source_lang: str | None = None,
    target_lang: str | None = None,
    one_based: bool | None = None,
    **settings: Any,
) -> Reorderer:
    """Learn to put source lines into the target's order.

    Give the `target` lines to align with, or lines of `links` such as "0-0 2-1".
    """
    if target is None and links is None:
        raise LopsideError("There is nothing to learn the order from. Give target or links.")
    trainer, aligner = SCORERS.chosen(settings), chosen_aligner(settings, links is not None)
    split = Split(_side(source, "source", Hints.of(tokenize, source_lang)))
    if links is not None:
        lines = counted_from_zero(api_lines(links), "links", one_based, split.sides)
        split = split.with_links(lines, "links")
    elif target is not None:
        side = _side(target, "target", Hints.of(tokenize_target, target_lang))
        match_lengths(("source", split.source.lines), ("target", side.lines))
        split = split._replace(targets=[side])
    return train_on_split(split, None, trainer, Labelling(aligner) if aligner else None)


def _side(lines: Sequence[str], role: Side, hints: Hints) -> SideText:
    return SideText(api_lines(lines), hints, role, role)


@_takes(WORD_MODELS)
def train_word_model(
    kind: str,
    lines: Sequence[str],
    *,
    source: Sequence[str] | None = None,
    tokenize: Tokenize = None,
    tokenize_source: Tokenize = None,
    source_lang: str | None = None,
    target_lang: str | None = None,
    **settings: Any,
) -> SavableModel:
    """A model of any kind that `lopside lm train` has. It has a `save(path)` method."""
    trainer = WORD_MODELS.chosen(settings | {"kind": kind})
    sides = [_side(lines, "target", Hints.of(tokenize, target_lang))]
    if source is not None:
        sides.append(_side(source, "source", Hints.of(tokenize_source, source_lang)))
        match_lengths(("lines", sides[0].lines), ("source", sides[1].lines))
    text, preparations = prepare_text(*sides)
    return trainer.train(text).with_preparations(preparations)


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
    stage = OrderingFilter(mix, SearchSettings.from_options(settings))
    return stage.order_lines(api_lines(bags), api_lines(source) if source else None)


@_takes(Expansion)
def rescore(
    lists: str | Path,
    output: str | Path,
    models: Sequence[WordModel],
    *,
    source: str | Path | None = None,
    expand: bool = False,
    weights: Weights | None = None,
    tokenize: Tokenize = None,
    tokenize_source: Tokenize = None,
    lone_score: LoneScore = None,
    **settings: Any,
) -> None:
    """Write the lists with a feature for each model, and with `expand` also new hypotheses."""
    protect_inputs(Path(output), [Path(source) if source else None])
    if not expand and (needless := [*settings, *["weights"] * (weights is not None)]):
        raise LopsideError(f"{needless[0]} has no effect without expand. Give expand=True.")
    expansion = Expansion.chosen(settings) if expand else None
    if weights and expansion and not expansion.uses_list_bag:
        raise LopsideError('The weights are for the list bag. Give bag="list".')
    batches = _batches(lists, source, models, (tokenize_source, tokenize), lone_score)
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
    tokenize: Tokenize = None,
    tokenize_source: Tokenize = None,
    lone_score: LoneScore = None,
) -> Weights:
    """The `weights` for `rescore` with `bag="list"`."""
    batches = _batches(lists, source, models, (tokenize_source, tokenize), lone_score)
    scoring = ScoringOptions(Hints.of(tokenize)).read(list(map(Path, references)))
    files = Path(lists), Path(references[0])
    search = Expansion(beam=beam, drafts=drafts)
    return search_tuning.tune_search(
        batches, models, scoring, search.beam, Reranking(metric), 1, files, search.drafts
    )


def _batches(
    lists: str | Path,
    source: str | Path | None,
    models: Sequence[WordModel],
    tokenize: tuple[Tokenize, Tokenize],
    lone_score: LoneScore,
) -> Iterator[Batch]:
    preparations = preparations_for(models, (Hints.of(tokenize[0]), Hints.of(tokenize[1])))
    sources = Path(source) if source else None
    return read_list_batches(Path(lists), sources, "utf-8", preparations, lone_score)


def pool(files: Sequence[str | Path], output: str | Path, *, lone_score: LoneScore = None) -> None:
    """Write one list for each sentence from several systems' outputs or lists."""
    protect_inputs(Path(output), paths := list(map(Path, files)))
    write_nbest(Path(output), pooling.pool(paths, lone_score=lone_score))


@_takes(Reranking)
def tune(
    lists: str | Path,
    *references: str | Path,
    tokenize: Tokenize = None,
    lone_score: LoneScore = None,
    **settings: Any,
) -> Weights:
    """Weights by feature name, for the best bleu, chrf or ter against the reference files."""
    tuning = Reranking.chosen(settings)
    table = Table.of(read_nbest(Path(lists), lone_score=lone_score), tuning.feature)
    options = ScoringOptions(Hints.of(tokenize))
    scoring = options.read(list(map(Path, references)), hypotheses=table.texts)
    return reranking.tune_weights(table, scoring, tuning, files=(Path(lists), Path(references[0])))


def rerank(
    lists: str | Path,
    weights: Weights | None = None,
    *,
    tokenize: Tokenize = None,
    lone_score: LoneScore = None,
) -> list[str]:
    """The best line of each list. With no weights, that is the decoder's."""
    given = read_nbest(Path(lists), lone_score=lone_score)
    ranked = reranking.rerank(given, weights, options=ScoringOptions(Hints.of(tokenize)))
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
    match_lengths(*((name, lines) for name, texts in named for lines in texts))
    rules = ScoringRules.for_text(references[0], lowercase, tokenizer, target_lang)
    scoring = Scoring(references, rules)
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
