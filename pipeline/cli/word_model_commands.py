"""Commands that train and combine word-ordering models, and order bags of words with them."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from pipeline.cli.flags import (
    CORES,
    Beam,
    Encoding,
    Input,
    MaxShift,
    Models,
    Output,
    Seed,
    Source,
    Threads,
    Tokenize,
)

Heuristic = Annotated[
    Literal["none", "unigram", "upper-bound"] | None,
    Option(help="By default, unigram for the models that read neither the bag nor a source."),
]


def train(
    kind: Literal["ngram", "nplm", "rnnlm", "bag2seq", "seq2seq"],
    text: Path,
    output: Annotated[Path, Option("--output", "-o", help="The model. An n-gram may be .arpa.")],
    source: Source = None,
    dev: Annotated[Path | None, Option(help="Dev text. By default some is held out.")] = None,
    dev_source: Path | None = None,
    preset: Literal["default", "paper-ptb", "paper-wmt"] = "default",
    order: Annotated[int | None, Option(min=1, max=9, help="Of ngram and nplm.")] = None,
    width: Annotated[int | None, Option(min=8, max=8192)] = None,
    layers: Annotated[int | None, Option(min=1, max=12, help="Of rnnlm and bag2seq.")] = None,
    dropout: Annotated[float | None, Option(min=0, max=0.9)] = None,
    decay: Annotated[float | None, Option(min=0, max=1, help="Weight decay.")] = None,
    softmax: Annotated[
        Literal["bag", "mixture", "nce", "full"] | None,
        Option(help="With nce or full, bag2seq and seq2seq are as published."),
    ] = None,
    vocabulary: Annotated[int | None, Option(min=1, help="Most words of a neural model.")] = None,
    pieces: Annotated[int | None, Option(min=1, help="Use so many SentencePiece pieces.")] = None,
    passes: Annotated[int | None, Option(min=1, help="Passes over the text, at most.")] = None,
    tokenize: Tokenize = None,
    seed: Seed = 1,
    threads: Threads = CORES,
    encoding: Encoding = "utf-8",
) -> None:
    """Train a word-ordering model. Run it again after a kill, and it goes on.

    Example: lopside lm train bag2seq train.en -o bag2seq.lop
    """
    from mtcore.io.checkpoint import checkpoint_beside
    from mtcore.io.writing import check_writable
    from mtcore.kernels.threads import limit_torch
    from rescoring.models.model_table import read_text, train_model
    from rescoring.settings import LmTraining

    sizes = {"order": order, "width": width, "layers": layers, "vocabulary": vocabulary}
    training = LmTraining.of(
        kind,
        preset,
        **sizes,
        dropout=dropout,
        decay=decay,
        softmax=softmax,
        pieces=pieces,
        passes=passes,
        seed=seed,
    )
    training.check_output(output)
    check_writable(output)
    limit_torch(threads)
    held = read_text(dev, dev_source, encoding, tokenize) if dev else None
    with checkpoint_beside(output) as checkpoint:
        corpus = read_text(text, source, encoding, tokenize)
        train_model(training, *corpus, held, checkpoint).save(output)


def tune(
    dev: Annotated[Path, Argument(help="Sentences in their right order.")],
    models: Models,
    source: Source = None,
    beam: Beam = 5,
    heuristic: Heuristic = None,
    trials: Annotated[int, Option(min=1, help="Each one orders the whole dev text.")] = 20,
    tokenize: Tokenize = None,
    threads: Threads = CORES,
    encoding: Encoding = "utf-8",
    output: Output = None,
) -> None:
    """Weigh models and the heuristic for the best BLEU, by BOBYQA.

    Example: lopside lm tune dev.en -m ngram.lop -m bag2seq.lop -o mix.weights
    """
    from mtcore.formats.weights import write_weights
    from mtcore.kernels.threads import limit_torch
    from rescoring.models.model_table import load_model, read_text
    from rescoring.search.mix_weights import tune_mix
    from rescoring.settings import Search

    limit_torch(1)
    sentences, sources = read_text(dev, source, encoding, tokenize)
    loaded, search = list(map(load_model, models)), Search(beam, heuristic)
    write_weights(output, tune_mix(loaded, sentences, search, sources, trials, threads))


def order(
    models: Models,
    weights: Annotated[Path | None, Option(help="From `lm tune`. By default, equal.")] = None,
    source: Source = None,
    beam: Beam = 64,
    heuristic: Heuristic = None,
    heuristic_weight: Annotated[float | None, Option(min=0, max=100)] = None,
    recombine: bool = True,
    max_shift: MaxShift = None,
    nbest: Annotated[int | None, Option(min=1, max=1000, help="Print n-best lists.")] = None,
    units: Annotated[
        bool, Option("--units", help="Tabs part units, whose words move as one.")
    ] = False,
    tokenize: Tokenize = None,
    threads: Threads = CORES,
    input: Input = None,
    encoding: Encoding = "utf-8",
    output: Output = None,
) -> None:
    """Put each line's bag of words in order.

    Example: lopside order -m ngram.lop -m bag2seq.lop --weights mix.weights < bags.txt
    """
    from dataclasses import replace

    from mtcore.formats.weights import read_weights
    from mtcore.io.reading import check_start
    from mtcore.io.writing import write_batches
    from mtcore.kernels.threads import limit_torch
    from rescoring.models.model_table import load_model
    from rescoring.search.mix_weights import weighted
    from rescoring.search.ordering_filter import OrderingFilter
    from rescoring.settings import Search

    check_start(input, encoding)
    limit_torch(1)
    search = Search(beam, heuristic, 1.0, recombine, max_shift)
    given = read_weights(weights) if weights else None
    mix, search = weighted(list(map(load_model, models)), given, search)
    if heuristic_weight is not None:
        search = replace(search, heuristic_weight=heuristic_weight)
    stage = OrderingFilter(mix, search, nbest, units, threads, tokenize)
    write_batches(output, stage.run(input, source, encoding))
