"""The functions of the Python API. Their `**settings` are the flags of the matching commands."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mtcore.errors import LopsideError, match_lengths, require_same_length
from mtcore.formats.corpora.columns import Side
from mtcore.formats.links import counted_from_zero
from mtcore.formats.nbest_files import LoneScore, read_nbest, write_nbest
from mtcore.formats.weights import Weights
from mtcore.io.writing import protect_inputs
from mtcore.settings import takes_settings
from mtcore.text.tokens import api_lines
from reorder.reorderer import Reorderer
from reorder.scorers.scorer_table import SCORERS
from reorder.training import Labelling, chosen_aligner, train_on_split
from rescoring import compare_systems, single_steps
from rescoring.expansion.expander import Expander
from rescoring.expansion.settings import Expansion
from rescoring.lists import pooling
from rescoring.lists.list_batches import ListFiles
from rescoring.lists.references import ScoringOptions
from rescoring.models.model_files import load_model
from rescoring.models.model_table import WORD_MODELS
from rescoring.models.model_text import prepare_text
from rescoring.models.trainer_protocol import SavableModel
from rescoring.ordering.ordering_filter import OrderingFilter
from rescoring.search.bag_search import SearchSettings, evenly
from rescoring.selection import reranking
from rescoring.selection.settings import Reranking
from rescoring.wordmodel import WordModel
from third_party.aligners.aligner_table import ALIGNERS
from third_party.corpus_split import Split
from third_party.learn_preparation import SideText
from third_party.preparation import Hints, Tokenize
from third_party.sacrebleu_scoring import Scoring, ScoringRules

Texts = Sequence[str] | Sequence[Sequence[str]]


@takes_settings(SCORERS, ALIGNERS)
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
    trainer = SCORERS.chosen(settings)
    aligner = chosen_aligner(settings, links is not None)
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


@takes_settings(WORD_MODELS)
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


@takes_settings(SearchSettings)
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


@takes_settings(Expansion)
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
    files = ListFiles.of(lists, source, lone_score=lone_score)
    hints = Hints.of(tokenize_source), Hints.of(tokenize)
    expander = Expander.of(models, expansion, weights)
    write_nbest(Path(output), single_steps.expand(files, expander, hints))


def tune_search(
    lists: str | Path,
    *references: str | Path,
    models: Sequence[WordModel],
    source: str | Path | None = None,
    beam: int = Expansion.beam,
    drafts: int | None = Expansion.drafts,
    metric: str = Reranking.metric,
    tokenize: Tokenize = None,
    tokenize_source: Tokenize = None,
    lone_score: LoneScore = None,
) -> Weights:
    """The `weights` of the search over the list bag, for `rescore`."""
    return single_steps.tune_search(
        ListFiles.of(lists, source, lone_score=lone_score),
        list(map(Path, references)),
        models,
        Expansion(beam=beam, drafts=drafts),
        Reranking(metric),
        ScoringOptions(Hints.of(tokenize)),
        Hints.of(tokenize_source),
    )


def pool(
    files: Sequence[str | Path],
    output: str | Path,
    *,
    per_source: int = 1,
    lone_score: LoneScore = None,
) -> None:
    """Write one list for each sentence from several systems' outputs or lists."""
    protect_inputs(Path(output), paths := list(map(Path, files)))
    write_nbest(Path(output), pooling.pool(paths, lone_score=lone_score, per_source=per_source))


@takes_settings(Reranking)
def tune(
    lists: str | Path,
    *references: str | Path,
    mbr: bool = False,
    tokenize: Tokenize = None,
    lone_score: LoneScore = None,
    **settings: Any,
) -> Weights:
    """Weights by feature name, for the best bleu, chrf or ter against the reference files."""
    files = ListFiles(Path(lists), lone_score=lone_score)
    options = ScoringOptions(Hints.of(tokenize))
    tuning = Reranking.chosen(settings | {"mbr": mbr})
    return single_steps.tune(files, list(map(Path, references)), tuning, options)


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
    statistics = compare_systems.all_statistics(scoring, list(runs.items()))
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
