"""Commands on n-best lists, which can be piped together."""

from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from pipeline.cli import flags
from pipeline.cli.setting_flags import EXPANSION, RERANKING, takes, text_filter
from rescoring.nbest.nbest_settings import Expansion, Reranking


def pool(
    files: list[Path],
    tokenize: flags.Tokenize = None,
    lone_score: flags.LoneScore = None,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
) -> None:
    """Make one list from several systems' outputs or lists, with a feature for each system.

    Raw or not, the text stays as it is. Name each system's dev and test files alike.

    Example: lopside nbest pool a.dev.en b.dev.en c.dev.nbest > dev.nbest
    """
    from mtcore.formats.nbest_files import write_nbest
    from rescoring.nbest import pooling

    write_nbest(output, pooling.pool(files, encoding, lone_score))


@text_filter
def score(
    models: flags.Models,
    source: flags.Source = None,
    tokenize: flags.Tokenize = None,
    tokenize_source: flags.TokenizeSource = None,
    threads: flags.Threads = flags.CORES,
    input: flags.Input = None,
    lone_score: flags.LoneScore = None,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
) -> None:
    """Append a feature for each model, such as Bag2seq0. All else stays as it was.

    Example: lopside nbest score -m bag2seq.lop -m rnnlm.lop < dev.nbest > dev.scored
    """
    from rescoring.nbest.score_and_expand import rescore_file
    from third_party.preparation import Hints

    hints = Hints.of(tokenize_source), Hints.of(tokenize)
    rescore_file(input, output, models, source, None, threads, encoding, hints, None, lone_score)


@takes(EXPANSION, RERANKING)
def tune_search(
    references: list[Path],
    models: flags.Models,
    source: flags.Source = None,
    beam: int = Expansion.beam,
    drafts: int = Expansion.drafts,
    metric: str = Reranking.metric,
    seed: int = Reranking.seed,
    tokenize: flags.Tokenize = None,
    tokenize_source: flags.TokenizeSource = None,
    target_lang: flags.ScoredLang = None,
    lowercase: flags.Lowercase = False,
    bleu_tokenizer: flags.ListBleuTokenizer = None,
    threads: flags.Threads = flags.CORES,
    input: flags.Input = None,
    lone_score: flags.LoneScore = None,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
) -> None:
    """Tune the weights of the search behind `expand --bag list`.

    Example: lopside nbest tune-search dev.en -m seq2seq.lop --source dev.de < dev.nbest > search
    """
    from mtcore.formats.weights import write_weights
    from mtcore.kernels.threads import limit_torch
    from rescoring.models.model_files import load_model
    from rescoring.models.model_text import preparations_for
    from rescoring.nbest import search_tuning
    from rescoring.nbest.list_batches import read_list_batches
    from rescoring.nbest.references import ScoringOptions
    from third_party.preparation import Hints

    limit_torch(1)
    hints = Hints.of(tokenize_source), Hints.of(tokenize, target_lang)
    scoring = ScoringOptions(hints[1], lowercase, bleu_tokenizer).read(references, encoding)
    loaded, tuning = list(map(load_model, models)), Reranking(metric, seed=seed)
    batches = read_list_batches(
        input, source, encoding, preparations_for(loaded, hints), lone_score
    )
    given = batches, loaded, scoring, beam, tuning, threads
    write_weights(output, search_tuning.tune_search(*given, (input, references[0]), drafts))


@text_filter
@takes(EXPANSION)
def expand(
    models: flags.Models,
    source: flags.Source = None,
    weights: Annotated[Path | None, Option(help="From `tune-search`, for the list bag.")] = None,
    tokenize: flags.Tokenize = None,
    tokenize_source: flags.TokenizeSource = None,
    threads: flags.Threads = flags.CORES,
    input: flags.Input = None,
    lone_score: flags.LoneScore = None,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
    **settings: Any,
) -> None:
    """Add new hypotheses, made of the old ones' words, and score all of them with the models.

    Example: lopside nbest expand -m lm.arpa -m bag2seq.lop < dev.nbest > dev.expanded
    """
    from mtcore.formats.weights import read_weights
    from rescoring.nbest.score_and_expand import rescore_file
    from third_party.preparation import Hints

    expansion = Expansion.chosen(settings)
    hints = Hints.of(tokenize_source), Hints.of(tokenize)
    if weights and not expansion.uses_list_bag:
        raise BadParameter("--weights are for the list bag. Add --bag list.")
    tuned = read_weights(weights) if weights else None
    rescore_file(
        input, output, models, source, expansion, threads, encoding, hints, tuned, lone_score
    )


@takes(RERANKING)
def tune(
    references: list[Path],
    weights: Annotated[Path | None, Option(help="Start here, not at the decoder's total.")] = None,
    tokenize: flags.Tokenize = None,
    target_lang: flags.ScoredLang = None,
    lowercase: flags.Lowercase = False,
    bleu_tokenizer: flags.ListBleuTokenizer = None,
    threads: flags.Threads = flags.CORES,
    input: flags.Input = None,
    lone_score: flags.LoneScore = None,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
    **settings: Any,
) -> None:
    """Tune the weights of the lists' features.

    Example: lopside nbest tune dev.en < dev.scored > weights
    """
    from mtcore.formats.nbest_files import read_nbest
    from mtcore.formats.weights import read_weights, write_weights
    from rescoring.nbest.feature_matrix import Table
    from rescoring.nbest.references import ScoringOptions
    from rescoring.nbest.reranking import tune_weights
    from third_party.preparation import Hints

    tuning = Reranking.chosen(settings)
    options = ScoringOptions(Hints.of(tokenize, target_lang), lowercase, bleu_tokenizer)
    start = read_weights(weights) if weights else None
    table = Table.of(read_nbest(input, encoding, lone_score), [*tuning.feature, *(start or ())])
    scoring = options.read(references, encoding, table.texts)
    files = input, references[0]
    write_weights(output, tune_weights(table, scoring, tuning, start, threads, files))


@text_filter
@takes(RERANKING)
def rerank(
    weights: Annotated[Path | None, Option(help="Without them, the decoder's choice.")] = None,
    sort: Annotated[bool, Option("--sort", help="Print the whole lists, best first.")] = False,
    mbr: bool = False,
    mbr_scale: Annotated[float, Option(min=0, max=1e6, help="More trusts the scores more.")] = 1.0,
    oracle: Annotated[
        list[Path] | None, Option(help="Choose by this reference, and report the score.")
    ] = None,
    metric: str = "bleu",
    tokenize: flags.Tokenize = None,
    target_lang: flags.ScoredLang = None,
    lowercase: flags.Lowercase = False,
    bleu_tokenizer: flags.ListBleuTokenizer = None,
    input: flags.Input = None,
    lone_score: flags.LoneScore = None,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
) -> None:
    """Print the best hypothesis of each list.

    Example: lopside nbest rerank --weights weights < test.scored > test.out
    """
    from mtcore.formats.nbest_files import read_nbest, write_nbest
    from mtcore.formats.weights import read_weights
    from mtcore.io.writing import write_batches, write_lines
    from rescoring.nbest import reranking
    from rescoring.nbest.feature_matrix import Table
    from rescoring.nbest.references import ScoringOptions
    from third_party.preparation import Hints

    if oracle and (weights or sort or mbr):
        raise BadParameter("--oracle goes with none of --weights, --sort and --mbr.")
    if mbr_scale != 1 and not mbr:
        raise BadParameter("--mbr-scale has no effect without --mbr.")
    lists = read_nbest(input, encoding, lone_score)
    options = ScoringOptions(Hints.of(tokenize, target_lang), lowercase, bleu_tokenizer)
    if oracle:
        table = Table.of(lists)
        scoring = options.read(oracle, encoding, table.texts)
        chosen = reranking.oracle(table.candidates(scoring, metric, (input, oracle[0])))
        return write_lines(output, (table.texts[row] for row in chosen))
    tuned = read_weights(weights) if weights else None
    ranked = reranking.rerank(lists, tuned, mbr_scale if mbr else None, metric, options)
    if sort:
        return write_nbest(output, ranked)
    return write_batches(output, ([reranking.first_text(entries)] for entries in ranked))
