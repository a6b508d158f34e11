"""Commands on links and orders."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from pipeline.cli import flags
from pipeline.cli.setting_flags import ALIGNER, SCORER, takes, text_filter


@takes(ALIGNER)
def align(
    source: Path,
    target: flags.Target = None,
    tokenize: flags.Tokenize = None,
    tokenize_target: flags.TokenizeTarget = None,
    source_lang: flags.SourceLang = None,
    target_lang: flags.TargetLang = None,
    model: Annotated[Path | None, Option(help="A saved aligner, to use and not train.")] = None,
    save_model: Annotated[Path | None, Option(help="Where to save the trained aligner.")] = None,
    scores: Annotated[Path | None, Option(help="Write a score for each pair, from 0 to 1.")] = None,
    lexicon: Annotated[Path | None, Option(help="Write each word's translations.")] = None,
    tokens: Annotated[Path | None, Option(help="Write the tokens that the links count.")] = None,
    threads: flags.Threads = flags.CORES,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
    **settings: Any,
) -> None:
    """Link the words of a parallel corpus.

    Example: lopside align train.de train.en -o train.links
    """
    from mtcore.errors import LopsideError
    from mtcore.io.writing import check_writable, protect_inputs
    from third_party.aligners.align_files import Corpus, Outputs, align_files
    from third_party.preparation import Hints

    outputs = Outputs(output, scores, tokens, lexicon, save_model)
    named = list(filter(None, outputs))
    if (model and save_model) or len({path.resolve() for path in named}) < len(named):
        raise LopsideError("Give each output a file of its own, and no --save-model with --model.")
    for path in named:
        protect_inputs(path, (source, target, model))
        check_writable(path)
    hints = Hints.of(tokenize, source_lang), Hints.of(tokenize_target, target_lang)
    align_files(Corpus(source, target, hints, encoding), model, settings, outputs, threads)


@takes(SCORER)
def oracle(
    source: Path,
    links: Path,
    format: Literal["text", "order"] = "text",
    rule: str = "paper",
    tokenize: flags.Tokenize = None,
    source_lang: flags.SourceLang = None,
    one_based: flags.OneBased = None,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
) -> None:
    """Print the source words in the order of the target words that they link to (German′).

    Example: lopside oracle train.de train.links
    """
    import numpy as np

    from mtcore.text.tokens import write_sentences
    from reorder import permutations
    from reorder.oracle import oracle_orders
    from third_party.corpus_sides import read_one_side
    from third_party.corpus_split import Split
    from third_party.learn_preparation import learn_preparation
    from third_party.preparation import Hints

    side = read_one_side(source, "source", Hints.of(tokenize, source_lang), encoding)
    split = Split(side).with_files(links, None, encoding, one_based)
    tokens = split.source.tokens(learn_preparation(split.source))
    orders = oracle_orders(np.array(list(map(len, tokens)), int), split.checked_links(tokens), rule)
    if format == "order":
        permutations.write_orders(output, orders)
    else:
        write_sentences(output, permutations.permute(tokens, orders))


@text_filter
def permute(
    orders: Annotated[Path, Argument(help="From `lopside apply --format order`.")],
    links: Annotated[bool, Option("--links", help="The input is word links.")] = False,
    inverse: Annotated[bool, Option("--inverse", help="Move back to the original order.")] = False,
    one_based: flags.OneBased = None,
    input: flags.Input = None,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
) -> None:
    """Move tags, links or any other file along with the reordered source, or back.

    Example: lopside permute test.order --links --inverse -i decoder.links
    """
    from reorder.permutations import permute_file

    if one_based is not None and not links:
        raise BadParameter("--one-based and --zero-based are for --links.")
    permute_file(orders, input, output, links, inverse, encoding, one_based)


@takes(SCORER)
def evaluate(
    links: Path,
    orders: Annotated[Path | None, Argument(help="Without it, the unchanged order.")] = None,
    source: Annotated[Path | None, Option(help="The text, for BLEU against German′.")] = None,
    rule: str = "paper",
    proposed: Annotated[
        Path | None, Option("--links", help="Score these links against LINKS, and no order.")
    ] = None,
    one_based: flags.OneBased = None,
    json: flags.Json = False,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
) -> None:
    """Score orders by how well they uncross the links, or an aligner against people's links.

    Example: lopside evaluate test.links test.order --source test.de
    """
    from mtcore.io.writing import write_json, write_lines
    from reorder.link_quality import evaluate_links
    from reorder.quality import evaluate_files

    if proposed and (orders or source):
        raise BadParameter("--links scores an aligner. Leave out the orders and --source.")
    if proposed:
        figures = evaluate_links(links, proposed, encoding, one_based)._asdict()
    else:
        figures = evaluate_files(links, orders, source, rule, encoding, one_based)
    if json:
        write_json(output, {name: round(value, 2) for name, value in figures.items()})
    else:
        write_lines(output, (f"{name:<10}{value:7.2f}" for name, value in figures.items()))
