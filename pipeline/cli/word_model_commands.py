"""Commands that train and combine word-ordering models, and order bags of words with them."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from pipeline.cli import flags
from pipeline.cli.setting_flags import SEARCH, WORD_MODEL, takes, text_filter


@takes(WORD_MODEL)
def train(
    kind: str,
    text: Path,
    output: Annotated[Path, Option("--output", "-o", help="The model. An n-gram may be .arpa.")],
    source: flags.Source = None,
    dev: Annotated[Path | None, Option(help="Dev text. By default some is held out.")] = None,
    dev_source: Path | None = None,
    tokenize: flags.Tokenize = None,
    tokenize_source: flags.TokenizeSource = None,
    source_lang: flags.SourceLang = None,
    target_lang: flags.TargetLang = None,
    threads: flags.Threads = flags.CORES,
    encoding: flags.Encoding = "utf-8",
    **settings: Any,
) -> None:
    """Train a word-ordering model. If it is killed, the same command resumes it.

    Example: lopside lm train bag2seq train.en -o bag2seq.lop
    """
    from mtcore.io.checkpoint import checkpoint_beside
    from mtcore.io.writing import check_writable
    from mtcore.kernels.threads import limit_torch
    from rescoring.models.model_table import WORD_MODELS
    from rescoring.models.model_text import prepare_text, read_text, words_of
    from third_party.preparation import Hints

    if dev_source and not dev:
        raise BadParameter("--dev-source goes with --dev.")
    trainer = WORD_MODELS.chosen(settings | {"kind": kind})
    trainer.check_output(output)
    check_writable(output)
    limit_torch(threads)
    hints = Hints.of(tokenize_source, source_lang), Hints.of(tokenize, target_lang)
    held = read_text(dev, dev_source, encoding, hints) if dev else None
    words, preparations = prepare_text(*read_text(text, source, encoding, hints))
    with checkpoint_beside(output) as checkpoint:
        model = trainer.train(words, words_of(*held, preparations) if held else None, checkpoint)
        model.with_preparations(preparations).save(output)


@takes(SEARCH)
def tune(
    dev: Annotated[Path, Argument(help="Sentences in their right order.")],
    models: flags.Models,
    source: flags.Source = None,
    beam: int = 5,
    heuristic: str | None = None,
    trials: Annotated[int, Option(min=1, help="Each one orders the whole dev text.")] = 20,
    tokenize: flags.Tokenize = None,
    threads: flags.Threads = flags.CORES,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
) -> None:
    """Weigh models and the heuristic for the best BLEU, by BOBYQA.

    Example: lopside lm tune dev.en -m ngram.lop -m bag2seq.lop -o mix.weights
    """
    from mtcore.formats.weights import write_weights
    from mtcore.kernels.threads import limit_torch
    from rescoring.models.model_files import load_model
    from rescoring.models.model_text import preparations_for, read_text, words_of
    from rescoring.ordering.mix_weights import tune_mix
    from rescoring.search.bag_search import SearchSettings
    from third_party.preparation import NO_HINTS, Hints

    limit_torch(1)
    hints = NO_HINTS, Hints.of(tokenize)
    sides = read_text(dev, source, encoding, hints)
    loaded = list(map(load_model, models))
    search = SearchSettings(beam, heuristic)
    sentences, sources = words_of(*sides, preparations_for(loaded, hints))
    write_weights(output, tune_mix(loaded, sentences, search, sources, trials, threads))


@text_filter
@takes(SEARCH)
def order(
    models: flags.Models,
    weights: Annotated[Path | None, Option(help="From `lm tune`. By default, equal.")] = None,
    source: flags.Source = None,
    nbest: Annotated[int | None, Option(min=1, max=1000, help="Print n-best lists.")] = None,
    units: Annotated[bool, Option("--units", help="Words between tabs move as one.")] = False,
    tokenize: flags.Tokenize = None,
    threads: flags.Threads = flags.CORES,
    input: flags.Input = None,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
    **settings: Any,
) -> None:
    """Put each line's bag of words in order.

    Example: lopside order -m ngram.lop -m bag2seq.lop --weights mix.weights < bags.txt
    """
    from mtcore.formats.weights import read_weights
    from mtcore.io.reading import check_start
    from mtcore.io.writing import write_batches
    from mtcore.kernels.threads import limit_torch
    from rescoring.models.model_files import load_model
    from rescoring.ordering.mix_weights import weighted
    from rescoring.ordering.ordering_filter import OrderingFilter
    from rescoring.search.bag_search import SearchSettings
    from third_party.preparation import Hints

    check_start(input, encoding)
    limit_torch(1)
    tuned = read_weights(weights) if weights else None
    search = SearchSettings.from_options(settings)
    mix, search = weighted(list(map(load_model, models)), tuned, search)
    stage = OrderingFilter(mix, search, nbest, units, threads, Hints.of(tokenize))
    write_batches(output, stage.run(input, source, encoding))
