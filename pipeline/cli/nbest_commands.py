"""Commands on n-best lists, which can be piped together."""

from pathlib import Path
from typing import Annotated, Literal

from typer import BadParameter, Option

from pipeline.cli.flags import (
    CORES,
    Beam,
    BleuTokenizer,
    Encoding,
    Input,
    Lowercase,
    Models,
    Output,
    Seed,
    Source,
    Threads,
)
from rescoring.settings import Expansion, Reranking

Metric = Literal["bleu", "chrf", "ter"]


def score(
    models: Models,
    source: Source = None,
    threads: Threads = CORES,
    input: Input = None,
    encoding: Encoding = "utf-8",
    output: Output = None,
) -> None:
    """Append a feature for each model, such as Bag2seq0. All else stays as it was.

    Example: lopside nbest score -m bag2seq.lop -m rnnlm.lop < dev.nbest > dev.scored
    """
    from rescoring.nbest.score_and_expand import rescore_file

    rescore_file(input, output, models, source, None, threads, encoding)


def expand(
    models: Models,
    source: Source = None,
    top: Annotated[int, Option(min=1, max=100, help="Hypotheses to re-permute.")] = Expansion.top,
    beam: Beam = Expansion.beam,
    max_shift: Annotated[int, Option(min=0, help="Furthest move of a word; 0 for any.")] = 6,
    phrases: Annotated[
        bool, Option("--phrases", help="Move the phrases of the list's segmentation as units.")
    ] = False,
    lm_feature: Annotated[
        str, Option(help="The decoder's feature that an n-gram model refreshes.")
    ] = Expansion.lm_feature,
    threads: Threads = CORES,
    input: Input = None,
    encoding: Encoding = "utf-8",
    output: Output = None,
) -> None:
    """Add new orders of the best hypotheses, and score all of them with the models.

    Example: lopside nbest expand -m lm.arpa -m bag2seq.lop < dev.nbest > dev.expanded
    """
    from rescoring.nbest.score_and_expand import rescore_file

    expansion = Expansion(top, beam, max_shift or None, phrases, lm_feature)
    rescore_file(input, output, models, source, expansion, threads, encoding)


def tune(
    references: list[Path],
    metric: Metric = "bleu",
    optimiser: Literal["mert", "mira"] = "mira",
    samples: Annotated[
        int, Option(min=0, max=1000, help="Bootstrap samples to average; 0 for one plain run.")
    ] = Reranking.samples,
    restarts: Annotated[
        int, Option(min=0, max=1000, help="Random starts of a plain run of MERT.")
    ] = Reranking.restarts,
    feature: Annotated[list[str] | None, Option(help="Tune only this. Repeatable.")] = None,
    weights: Annotated[Path | None, Option(help="Start here, not at the decoder's total.")] = None,
    lowercase: Lowercase = False,
    bleu_tokenizer: BleuTokenizer = "none",
    seed: Seed = 1,
    threads: Threads = CORES,
    input: Input = None,
    encoding: Encoding = "utf-8",
    output: Output = None,
) -> None:
    """Tune the weights of the lists' features.

    Example: lopside nbest tune dev.en < dev.scored > weights
    """
    from mtcore.formats.nbest import read_nbest
    from mtcore.formats.weights import read_weights, write_weights
    from rescoring.nbest.feature_table import Table, read_references
    from rescoring.nbest.weight_tuning import tune_weights

    how = Reranking(metric, optimiser, samples, restarts, tuple(feature or ()), seed)
    scoring = read_references(references, lowercase, bleu_tokenizer, encoding)
    start = read_weights(weights) if weights else None
    table = Table.of(read_nbest(input, encoding), [*how.features, *(start or ())])
    judged = table.candidates(scoring, metric, (input, references[0]))
    write_weights(output, tune_weights(table, judged, how, start, threads))


def rerank(
    weights: Annotated[Path | None, Option(help="Without them, the decoder's choice.")] = None,
    sort: Annotated[bool, Option("--sort", help="Print the whole lists, best first.")] = False,
    mbr: Annotated[bool, Option("--mbr", help="Choose by minimum Bayes risk.")] = False,
    mbr_scale: Annotated[float, Option(min=0, max=1e6, help="More trusts the scores more.")] = 1.0,
    oracle: Annotated[
        list[Path] | None, Option(help="Choose by this reference, and report the score.")
    ] = None,
    metric: Metric = "bleu",
    lowercase: Lowercase = False,
    bleu_tokenizer: BleuTokenizer = "none",
    input: Input = None,
    encoding: Encoding = "utf-8",
    output: Output = None,
) -> None:
    """Print the best hypothesis of each list.

    Example: lopside nbest rerank --weights weights < test.scored > test.out
    """
    from mtcore.formats.nbest import read_nbest, write_nbest
    from mtcore.formats.weights import read_weights
    from mtcore.io.writing import write_batches, write_lines
    from rescoring.nbest import reranking as choosing
    from rescoring.nbest.feature_table import Table, read_references

    if oracle and (weights or sort or mbr):
        raise BadParameter("--oracle goes with none of --weights, --sort and --mbr.")
    lists = read_nbest(input, encoding)
    if oracle:
        scoring = read_references(oracle, lowercase, bleu_tokenizer, encoding)
        table = Table.of(lists)
        chosen = choosing.oracle(table.candidates(scoring, metric, (input, oracle[0])))
        return write_lines(output, (table.texts[row] for row in chosen))
    given = read_weights(weights) if weights else None
    ranked = choosing.rerank(lists, given, mbr_scale if mbr else None)
    if sort:
        return write_nbest(output, ranked)
    return write_batches(output, ([choosing.first_text(one)] for one in ranked))
