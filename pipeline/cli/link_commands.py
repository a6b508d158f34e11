"""Commands on links and orders."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from pipeline.cli.flags import (
    CORES,
    AlignerName,
    Encoding,
    Input,
    Json,
    Output,
    Rule,
    Seed,
    Threads,
    Tokenize,
    TokenizeTarget,
    print_figures,
)

Target = Annotated[
    Path | None, Argument(help="Without it, SOURCE has both sides, parted by a tab or |||.")
]


def align(
    source: Path,
    target: Target = None,
    aligner: AlignerName = "eflomal",
    symmetrize: Literal[
        "intersect", "union", "grow-diag", "grow-diag-final", "grow-diag-final-and"
    ] = "grow-diag-final-and",
    tokenize: Tokenize = None,
    tokenize_target: TokenizeTarget = None,
    seed: Seed = 1,
    threads: Threads = CORES,
    encoding: Encoding = "utf-8",
    output: Output = None,
) -> None:
    """Link the words of a parallel corpus.

    Example: lopside align train.de train.en -o train.links
    """
    from mtcore.align import aligner_protocol as alignment
    from mtcore.formats.links import write_links
    from third_party.aligners.aligner_table import make_aligner
    from third_party.moses_tokenizer import read_tokenized

    sides = read_tokenized(source, target, (tokenize, tokenize_target), encoding)
    write_links(output, alignment.align(*sides, make_aligner(aligner, threads, seed), symmetrize))


def oracle(
    source: Path,
    links: Path,
    format: Literal["text", "order"] = "text",
    rule: Rule = "paper",
    tokenize: Tokenize = None,
    encoding: Encoding = "utf-8",
    output: Output = None,
) -> None:
    """Print the source words in the order of the target words that they link to (German′).

    Example: lopside oracle train.de train.links
    """
    from mtcore.text.tokens import write_sentences
    from reorder import permutations
    from reorder.oracle import oracle_orders
    from reorder.scorers.scorer_protocol import read_examples

    text, linked = read_examples(source, links, None, encoding, tokenize)
    orders = oracle_orders(text.lengths, linked, rule)
    if format == "order":
        permutations.write_orders(output, orders)
    else:
        write_sentences(output, permutations.permute(text.words, orders))


def permute(
    orders: Annotated[Path, Argument(help="From `lopside apply --format order`.")],
    links: Annotated[bool, Option("--links", help="The input is word links.")] = False,
    inverse: Annotated[bool, Option("--inverse", help="Move back to the original order.")] = False,
    input: Input = None,
    encoding: Encoding = "utf-8",
    output: Output = None,
) -> None:
    """Move tags, links or any other file along with the reordered source, or back.

    Example: lopside permute test.order --links --inverse -i decoder.links
    """
    from reorder.permutations import permute_file

    permute_file(orders, input, output, links, inverse, encoding)


def evaluate(
    links: Path,
    orders: Annotated[Path | None, Argument(help="Without it, the unchanged order.")] = None,
    source: Annotated[Path | None, Option(help="The text, for BLEU against German′.")] = None,
    rule: Rule = "paper",
    json: Json = False,
    encoding: Encoding = "utf-8",
    output: Output = None,
) -> None:
    """Score orders by how well they uncross the links.

    Example: lopside evaluate test.links test.order --source test.de
    """
    from reorder.quality import evaluate_files

    print_figures(evaluate_files(links, orders, source, rule, encoding), json, output)
