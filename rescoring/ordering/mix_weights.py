"""The weights of a combination of models: tuned for dev BLEU by BOBYQA (Powell 2009), and named."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

from mtcore.errors import LopsideError, log
from mtcore.formats.weights import Weights
from mtcore.kernels.arrays import Array
from mtcore.metrics.bleu import corpus_bleu
from mtcore.text.tokens import Sentence
from mtcore.text.vocabulary import Vocabulary
from rescoring.models.model_table import feature_names
from rescoring.search.bag_search import SearchSettings, context_free_share, evenly, order_words
from rescoring.wordmodel import Mix, Sources, WordModel, kinds_of

HEURISTIC = "Heuristic0"
_LARGEST_HEURISTIC_WEIGHT = 2.0
_FIRST_STEP = 0.25


def weighted(
    models: Sequence[WordModel], weights: Weights | None, search: SearchSettings
) -> tuple[Mix, SearchSettings]:
    """The mix and search that a weights file describes. With none, the models weigh the same."""
    if weights is None:
        return evenly(models), search
    names = feature_names(kinds_of(models))
    if set(weights) - {HEURISTIC} != set(names) or any(len(v) != 1 for v in weights.values()):
        raise LopsideError(
            f"The weights are for {', '.join(weights)}, but the models need one each for "
            f"{', '.join(names)}. Give the models that they were tuned for."
        )
    if HEURISTIC in weights:
        tuned = {"heuristic": "unigram", "heuristic_weight": weights[HEURISTIC][0]}
        search = SearchSettings.from_options(asdict(search), preset=tuned)
    return [(model, weights[name][0]) for model, name in zip(models, names, strict=True)], search


def tune_mix(
    models: Sequence[WordModel],
    sentences: Sequence[Sentence],
    search: SearchSettings,
    sources: Sources = None,
    trials: int = 20,
    threads: int = 1,
) -> Weights:
    """Weights for the models and the heuristic. Each trial orders all the sentences."""
    import nlopt  # slow to import

    if not any(sentences):
        raise LopsideError("There is no text to tune on. Check the dev file.")
    vocabulary = Vocabulary.of(sentences)
    names = [*feature_names(kinds_of(models)), HEURISTIC]
    reference = vocabulary.encode(sentences)
    tried = dict[tuple[float, ...], float]()

    def named(values: tuple[float, ...]) -> Weights:
        return {name: (value,) for name, value in zip(names, values, strict=True)}

    def bleu(point: Array, _gradient: Array) -> float:
        shares = point[:-1] / (point[:-1].sum() or 1)
        values = tuple(round(float(value), 4) for value in (*shares, point[-1]))
        if values not in tried:
            mix, tuned = weighted(models, named(values), search)
            output = order_words(sentences, mix, tuned, sources, threads)
            tried[values] = corpus_bleu(vocabulary.encode(output), reference)
            log.info("Tuning the mix, trial %d: dev BLEU %.2f", len(tried), tried[values])
        return tried[values]

    optimiser = nlopt.opt(nlopt.LN_BOBYQA, len(names))
    optimiser.set_max_objective(bleu)
    optimiser.set_lower_bounds(0.0)
    optimiser.set_upper_bounds([*[1.0] * len(models), _LARGEST_HEURISTIC_WEIGHT])
    optimiser.set_initial_step(_FIRST_STEP)
    optimiser.set_xtol_abs(0.02)
    optimiser.set_maxeval(trials)
    start = 1.0 if search.heuristic == "upper-bound" else context_free_share(evenly(models))
    with suppress(nlopt.RoundoffLimited):
        optimiser.optimize([*[0.5] * len(models), start])
    return named(max(tried, key=tried.__getitem__))
