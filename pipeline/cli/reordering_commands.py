"""Commands that train and apply a reorderer, and solve ordering problems."""

from pathlib import Path
from typing import Annotated, Literal

from typer import BadParameter, Option

from pipeline.cli.flags import (
    CORES,
    AlignerName,
    Encoding,
    Input,
    Json,
    Output,
    Rule,
    Seed,
    Tags,
    Threads,
    Tokenize,
    TokenizeTarget,
)
from pipeline.cli.link_commands import Target


def train(
    source: Path,
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    target: Target = None,
    links: Annotated[Path | None, Option(help="Your own links, in place of aligning.")] = None,
    tags: Tags = None,
    tagger: Annotated[str | None, Option(help="A spaCy pipeline to tag with.")] = None,
    scorer: Literal["linear", "paper", "encoder"] = "linear",
    dev: Annotated[Path | None, Option(help="Dev source. By default some is held out.")] = None,
    dev_links: Path | None = None,
    dev_tags: Path | None = None,
    passes: Annotated[int | None, Option(min=1, help="Passes over the text, at most.")] = None,
    rule: Rule = "paper",
    encoder: Annotated[str | None, Option(help="A Hugging Face name or folder.")] = None,
    encoder_layers: Annotated[int | None, Option(min=1, help="Keep only its first layers.")] = None,
    mixed_shards: Annotated[
        int, Option(min=1, max=32, help="Parts that `linear` learns from at once.")
    ] = 1,
    aligner: AlignerName = "eflomal",
    tokenize: Tokenize = None,
    tokenize_target: TokenizeTarget = None,
    seed: Seed = 1,
    threads: Threads = CORES,
    encoding: Encoding = "utf-8",
) -> None:
    """Learn to put source words into the target's order.

    Example: lopside train train.de train.en -o de-en.lop
    """
    from mtcore.io.checkpoint import checkpoint_beside
    from mtcore.io.writing import check_writable
    from mtcore.kernels.threads import limit_torch
    from reorder.examples import read_training
    from reorder.reorderer import Reorderer
    from reorder.scorers.scorer_protocol import Training, read_examples
    from third_party.aligners.aligner_table import make_aligner

    if bool(dev) != bool(dev_links) or bool(dev_tags) != bool(dev and tags):
        raise BadParameter("--dev goes with --dev-links, and with --dev-tags if there are --tags.")
    training = Training(
        scorer,
        passes,
        rule,
        tagger,
        encoder or Training.encoder,
        encoder_layers,
        seed,
        mixed_shards,
    )
    training.check()
    check_writable(output)
    limit_torch(threads)
    held = (
        read_examples(dev, dev_links, dev_tags, encoding, tokenize) if dev and dev_links else None
    )
    linker, languages = links or make_aligner(aligner, threads, seed), (tokenize, tokenize_target)
    examples = read_training(source, target, linker, tags, languages, encoding)
    with checkpoint_beside(output) as checkpoint:
        Reorderer.train(examples, held, training, checkpoint).save(output)


def apply(
    model: Path,
    tags: Tags = None,
    format: Literal["text", "order", "lattice", "json"] = "text",
    nbest: Annotated[int, Option(min=1, max=1000, help="Orders for each sentence.")] = 1,
    explain: Annotated[
        bool, Option("--explain", help="Show each matrix, and why spans moved.")
    ] = False,
    chunks: Annotated[Path | None, Option(help="A chunk label for each token.")] = None,
    factors: Annotated[bool, Option("--factors", help="Tokens are word|factor|...")] = False,
    tag_factor: Annotated[int | None, Option(min=1, help="The factor that is the tag.")] = None,
    plain: Annotated[
        bool, Option("--plain", help="Take markup and subword marks as text.")
    ] = False,
    tokenize: Tokenize = None,
    threads: Threads = 1,
    input: Input = None,
    encoding: Encoding = "utf-8",
    output: Output = None,
) -> None:
    """Reorder text, line by line. Tokens come back byte for byte.

    Example: lopside apply de-en.lop < test.de > test.reordered.de
    """
    from mtcore.io.writing import write_batches
    from reorder.reorderer import Reorderer
    from reorder.stream.markup import Conventions
    from reorder.stream.reordering_filter import Filter

    conventions, form = Conventions(factors, tag_factor, plain), "explain" if explain else format
    stage = Filter(Reorderer.load(model), conventions, form, nbest, threads, tokenize)
    write_batches(output, stage.run(input, tags, chunks, encoding))


def solve(
    matrix: Path,
    seconds: Annotated[float, Option(min=0, max=1e6, help="Time for the search.")] = 2.0,
    seed: Seed = 1,
    json: Json = False,
    encoding: Encoding = "utf-8",
    output: Output = None,
) -> None:
    """Order the rows and columns of a matrix for the largest sum above the diagonal.

    Example: lopside solve matrix.txt --seconds 10 --json
    """
    from mtcore.io.writing import write_json, write_lines
    from reorder.lop import solver

    found = solver.solve(solver.read_matrix(matrix, encoding), seconds, seed)
    if json:
        write_json(output, found._asdict())
    else:
        value = f"value {found.value:.15g} ({'optimal' if found.exact else 'the best found'})"
        write_lines(output, [" ".join(map(str, found.order)), value])
