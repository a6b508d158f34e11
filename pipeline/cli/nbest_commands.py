"""Commands on n-best lists, which can be piped together."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

from pipeline.cli import flags
from pipeline.cli.setting_flags import EXPANSION, RERANKING, takes, text_filter
from rescoring.expansion.settings import Expansion
from rescoring.selection.settings import Reranking

if TYPE_CHECKING:
    from rescoring.wordmodel import WordModel


@takes(EXPANSION, RERANKING)
def fit(
    references: list[Path],
    output: Annotated[Path, Option("--output", "-o", help="The rescorer to write.")],
    models: flags.OptionalModels = None,
    source: flags.Source = None,
    tokenize: flags.Tokenize = None,
    tokenize_source: flags.TokenizeSource = None,
    target_lang: flags.ScoredLang = None,
    lowercase: flags.Lowercase = False,
    bleu_tokenizer: flags.ListBleuTokenizer = None,
    threads: flags.Threads = flags.CORES,
    input: flags.Input = None,
    lone_score: flags.LoneScore = None,
    encoding: flags.Encoding = "utf-8",
    **settings: Any,
) -> None:
    """Fit a rescorer on dev lists and their references. Its file holds all but hf: models.

    Example: lopside nbest fit dev.en -i dev.nbest -m seq2seq.lop --source dev.de -o rescorer.lop
    """
    from rescoring.rescorer import Rescorer

    rescorer = Rescorer.fit(
        input,
        *references,
        models=_load(models or [], input, encoding),
        source=source,
        tokenize=tokenize,
        tokenize_source=tokenize_source,
        target_lang=target_lang,
        lowercase=lowercase,
        bleu_tokenizer=bleu_tokenizer,
        lone_score=lone_score,
        encoding=encoding,
        threads=threads,
        **settings,
    )
    rescorer.save(output)


def apply(
    rescorer: Path,
    source: flags.Source = None,
    threads: flags.Threads = flags.CORES,
    input: flags.Input = None,
    lone_score: flags.LoneScore = None,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
) -> None:
    """Print the best line of each list, by a rescorer from `fit`.

    Example: lopside nbest apply rescorer.lop -i test.nbest --source test.de > test.out
    """
    from mtcore.io.writing import write_batches
    from rescoring.rescorer import Rescorer

    _prepare_for_models(input, encoding)
    lines = Rescorer.load(rescorer).stream(
        input, source=source, lone_score=lone_score, encoding=encoding, threads=threads
    )
    write_batches(output, lines)


def pool(
    files: list[Path],
    per_source: Annotated[
        int, Option(min=1, max=10_000, help="Lines for each source, in plain files.")
    ] = 1,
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
    from rescoring.lists import pooling

    write_nbest(output, pooling.pool(files, encoding, lone_score, per_source))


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
    from mtcore.formats.nbest_files import write_nbest
    from rescoring import single_steps
    from rescoring.expansion.expander import Expander
    from rescoring.lists.list_batches import ListFiles
    from third_party.preparation import Hints

    expander = Expander(_load(models, input, encoding))
    files = ListFiles(input, source, encoding, lone_score)
    hints = Hints.of(tokenize_source), Hints.of(tokenize)
    write_nbest(output, single_steps.expand(files, expander, hints, threads))


@takes(EXPANSION, RERANKING)
def tune_search(
    references: list[Path],
    models: flags.Models,
    source: flags.Source = None,
    beam: int = Expansion.beam,
    drafts: int | None = Expansion.drafts,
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
    """Tune the weights of the search over the list bag, for `expand`.

    Example: lopside nbest tune-search dev.en -m seq2seq.lop --source dev.de < dev.nbest > search
    """
    from mtcore.formats.weights import write_weights
    from rescoring import single_steps
    from rescoring.lists.list_batches import ListFiles
    from rescoring.lists.references import ScoringOptions
    from third_party.preparation import Hints

    weights = single_steps.tune_search(
        ListFiles(input, source, encoding, lone_score),
        references,
        _load(models, input, encoding),
        Expansion(beam=beam, drafts=drafts),
        Reranking(metric, seed=seed),
        ScoringOptions(Hints.of(tokenize, target_lang), lowercase, bleu_tokenizer),
        Hints.of(tokenize_source),
        threads,
    )
    write_weights(output, weights)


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
    from mtcore.formats.nbest_files import write_nbest
    from mtcore.formats.weights import read_weights
    from rescoring import single_steps
    from rescoring.expansion.expander import Expander
    from rescoring.lists.list_batches import ListFiles
    from third_party.preparation import Hints

    expansion = Expansion.chosen(settings)
    tuned = read_weights(weights) if weights else None
    expander = Expander.of(_load(models, input, encoding), expansion, tuned)
    files = ListFiles(input, source, encoding, lone_score)
    hints = Hints.of(tokenize_source), Hints.of(tokenize)
    write_nbest(output, single_steps.expand(files, expander, hints, threads))


@takes(RERANKING)
def tune(
    references: list[Path],
    weights: Annotated[Path | None, Option(help="Start here, not at the decoder's total.")] = None,
    mbr: bool = False,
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
    from mtcore.formats.weights import read_weights, write_weights
    from rescoring import single_steps
    from rescoring.lists.list_batches import ListFiles
    from rescoring.lists.references import ScoringOptions
    from third_party.preparation import Hints

    tuning = Reranking.chosen(settings | {"mbr": mbr})
    options = ScoringOptions(Hints.of(tokenize, target_lang), lowercase, bleu_tokenizer)
    start = read_weights(weights) if weights else None
    files = ListFiles(input, None, encoding, lone_score)
    write_weights(output, single_steps.tune(files, references, tuning, options, start, threads))


@text_filter
@takes(RERANKING)
def rerank(
    weights: Annotated[Path | None, Option(help="Without them, the decoder's choice.")] = None,
    sort: Annotated[bool, Option("--sort", help="Print the whole lists, best first.")] = False,
    untuned_mbr: Annotated[bool, Option("--mbr", help="Choose by minimum Bayes risk.")] = False,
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
    from rescoring.lists.feature_matrix import Table
    from rescoring.lists.references import ScoringOptions
    from rescoring.selection import reranking
    from third_party.preparation import Hints

    if oracle and (weights or sort or untuned_mbr):
        raise BadParameter("--oracle goes with none of --weights, --sort and --mbr.")
    if mbr_scale != 1 and not untuned_mbr:
        raise BadParameter("--mbr-scale has no effect without --mbr.")
    lists = read_nbest(input, encoding, lone_score)
    options = ScoringOptions(Hints.of(tokenize, target_lang), lowercase, bleu_tokenizer)
    if oracle:
        table = Table.of(lists)
        scoring = options.read(oracle, encoding, table.texts)
        chosen = reranking.oracle(table.candidates(scoring, metric, (input, oracle[0])))
        return write_lines(output, (table.texts[row] for row in chosen))
    tuned = read_weights(weights) if weights else None
    ranked = reranking.rerank(lists, tuned, mbr_scale if untuned_mbr else None, metric, options)
    if sort:
        return write_nbest(output, ranked)
    return write_batches(output, ([reranking.first_text(entries)] for entries in ranked))


def _load(names: list[str], lists: Path | None, encoding: str) -> "list[WordModel]":
    from rescoring.models.model_files import load_model

    _prepare_for_models(lists, encoding)
    return list(map(load_model, names))


def _prepare_for_models(lists: Path | None, encoding: str) -> None:
    """Refuse lists that begin badly, and give each of our threads one thread of torch."""
    from mtcore.io.reading import check_start
    from mtcore.kernels.threads import limit_torch

    check_start(lists, encoding)
    limit_torch(1)
