"""Commands on n-best lists, which can be piped together."""

from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from pipeline.cli import flags
from pipeline.cli.setting_flags import EXPANSION, RERANKING, takes, text_filter
from rescoring.nbest.nbest_settings import Expansion, Reranking


@text_filter
def score(
    models: flags.Models,
    source: flags.Source = None,
    threads: flags.Threads = flags.CORES,
    input: flags.Input = None,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
) -> None:
    """Append a feature for each model, such as Bag2seq0. All else stays as it was.

    Example: lopside nbest score -m bag2seq.lop -m rnnlm.lop < dev.nbest > dev.scored
    """
    from rescoring.nbest.score_and_expand import rescore_file

    rescore_file(input, output, models, source, None, threads, encoding)


@text_filter
@takes(EXPANSION)
def expand(
    models: flags.Models,
    source: flags.Source = None,
    threads: flags.Threads = flags.CORES,
    input: flags.Input = None,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
    **settings: Any,
) -> None:
    """Add new orders of the best hypotheses, and score all of them with the models.

    Example: lopside nbest expand -m lm.arpa -m bag2seq.lop < dev.nbest > dev.expanded
    """
    from rescoring.nbest.score_and_expand import rescore_file

    rescore_file(input, output, models, source, Expansion.from_options(settings), threads, encoding)


@takes(RERANKING)
def tune(
    references: list[Path],
    weights: Annotated[Path | None, Option(help="Start here, not at the decoder's total.")] = None,
    lowercase: flags.Lowercase = False,
    bleu_tokenizer: flags.BleuTokenizer = "none",
    threads: flags.Threads = flags.CORES,
    input: flags.Input = None,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
    **settings: Any,
) -> None:
    """Tune the weights of the lists' features.

    Example: lopside nbest tune dev.en < dev.scored > weights
    """
    from mtcore.formats.nbest import read_nbest
    from mtcore.formats.weights import read_weights, write_weights
    from rescoring.nbest.feature_matrix import Table, read_references
    from rescoring.nbest.weight_tuning import tune_weights

    tuning = Reranking.from_options(settings)
    scoring = read_references(references, lowercase, bleu_tokenizer, encoding)
    start = read_weights(weights) if weights else None
    table = Table.of(read_nbest(input, encoding), [*tuning.feature, *(start or ())])
    candidates = table.candidates(scoring, tuning.metric, (input, references[0]))
    write_weights(output, tune_weights(table, candidates, tuning, start, threads))


@text_filter
@takes(RERANKING)
def rerank(
    weights: Annotated[Path | None, Option(help="Without them, the decoder's choice.")] = None,
    sort: Annotated[bool, Option("--sort", help="Print the whole lists, best first.")] = False,
    mbr: Annotated[bool, Option("--mbr", help="Choose by minimum Bayes risk.")] = False,
    mbr_scale: Annotated[float, Option(min=0, max=1e6, help="More trusts the scores more.")] = 1.0,
    oracle: Annotated[
        list[Path] | None, Option(help="Choose by this reference, and report the score.")
    ] = None,
    metric: str = "bleu",
    lowercase: flags.Lowercase = False,
    bleu_tokenizer: flags.BleuTokenizer = "none",
    input: flags.Input = None,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
) -> None:
    """Print the best hypothesis of each list.

    Example: lopside nbest rerank --weights weights < test.scored > test.out
    """
    from mtcore.formats.nbest import read_nbest, write_nbest
    from mtcore.formats.weights import read_weights
    from mtcore.io.writing import write_batches, write_lines
    from rescoring.nbest import reranking
    from rescoring.nbest.feature_matrix import Table, read_references

    if oracle and (weights or sort or mbr):
        raise BadParameter("--oracle goes with none of --weights, --sort and --mbr.")
    lists = read_nbest(input, encoding)
    if oracle:
        scoring = read_references(oracle, lowercase, bleu_tokenizer, encoding)
        table = Table.of(lists)
        chosen = reranking.oracle(table.candidates(scoring, metric, (input, oracle[0])))
        return write_lines(output, (table.texts[row] for row in chosen))
    tuned = read_weights(weights) if weights else None
    ranked = reranking.rerank(lists, tuned, mbr_scale if mbr else None)
    if sort:
        return write_nbest(output, ranked)
    return write_batches(output, ([reranking.first_text(entries)] for entries in ranked))
