"""Commands that train and apply a reorderer, and solve ordering problems."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import BadParameter, Option

from pipeline.cli import flags
from pipeline.cli.setting_flags import ALIGNER, CONVENTIONS, SCORER, takes, text_filter


@takes(SCORER, ALIGNER)
def train(
    source: Path,
    output: Annotated[Path, Option("--output", "-o", help="The model file to write.")],
    target: flags.Target = None,
    links: Annotated[Path | None, Option(help="Your own links, in place of aligning.")] = None,
    label_pairs: Annotated[int, Option(min=0, help="Align and learn from only so many.")] = 0,
    tags: flags.Tags = None,
    dev: Annotated[Path | None, Option(help="Dev source. By default some is held out.")] = None,
    dev_links: Path | None = None,
    dev_tags: Path | None = None,
    tokenize: flags.Tokenize = None,
    tokenize_target: flags.TokenizeTarget = None,
    source_lang: flags.SourceLang = None,
    target_lang: flags.TargetLang = None,
    one_based: flags.OneBased = False,
    threads: flags.Threads = flags.CORES,
    encoding: flags.Encoding = "utf-8",
    **settings: Any,
) -> None:
    """Learn to put source words into the target's order.

    Example: lopside train train.de train.en -o de-en.lop
    """
    from mtcore.align.aligner_protocol import align, spread_sample
    from mtcore.formats.links import check_links, parse_links, read_user_links
    from mtcore.io.checkpoint import checkpoint_beside
    from mtcore.io.writing import check_writable
    from mtcore.kernels.threads import limit_torch
    from reorder.examples import Examples, read_examples, with_tags
    from reorder.reorderer import Reorderer
    from reorder.scorers.scorer_table import SCORERS
    from third_party.aligners.aligner_table import ALIGNERS
    from third_party.raw_text import read_tokenized

    if bool(dev) != bool(dev_links) or bool(dev_tags) != bool(dev and tags):
        raise BadParameter("--dev goes with --dev-links, and with --dev-tags if there are --tags.")
    if links and label_pairs:
        raise BadParameter("--label-pairs is for an aligner. Leave it out, or leave out --links.")
    trainer = SCORERS.from_options(settings)
    check_writable(output)
    limit_torch(threads)
    held, languages = None, (source_lang, target_lang)
    if dev and dev_links:
        held = read_examples(dev, dev_links, dev_tags, encoding, tokenize, source_lang, one_based)
    sides = read_tokenized(source, target, (tokenize, tokenize_target), encoding, languages)
    text = with_tags(sides[0], source, tags, encoding)
    with checkpoint_beside(output, ".links") as aligning, checkpoint_beside(output) as training:
        if links:
            linked = parse_links(read_user_links(links, encoding, one_based, sides[0]), links)
        else:
            aligner, rows = (
                ALIGNERS.from_options(settings),
                spread_sample(len(sides[0]), label_pairs),
            )
            linked = align(*sides, aligner, threads, checkpoint=aligning, sample=rows)
        check_links(linked, links, source, *sides)
        Reorderer.train(Examples(text, linked), held, trainer, training).save(output)


@text_filter
@takes(CONVENTIONS)
def apply(
    model: Path,
    tags: flags.Tags = None,
    format: Literal["text", "order", "positions", "lattice", "json"] = "text",
    nbest: Annotated[int, Option(min=1, max=1000, help="Orders for each sentence.")] = 1,
    explain: Annotated[bool, Option("--explain", help="Show why the words moved.")] = False,
    chunks: Annotated[Path | None, Option(help="A chunk label for each token.")] = None,
    projective: Annotated[bool, Option("--projective", help="Move only whole subtrees.")] = False,
    tokenize: flags.Tokenize = None,
    threads: flags.Threads = 1,
    input: flags.Input = None,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
    **settings: Any,
) -> None:
    """Reorder text line by line, or a CoNLL-U treebank. Tokens come back byte for byte.

    Example: lopside apply de-en.lop < test.de > test.reordered.de
    """
    from mtcore.io.writing import write_batches
    from reorder.reorderer import Reorderer
    from reorder.stream.markup import Conventions
    from reorder.stream.reordering_filter import Filter

    conventions, form = Conventions.from_options(settings), "explain" if explain else format
    stage = Filter(Reorderer.load(model), conventions, form, nbest, threads, tokenize, projective)
    write_batches(output, stage.run(input, tags, chunks, encoding))


def solve(
    matrix: Path,
    seconds: Annotated[float, Option(min=0, max=1e6, help="Time for the search.")] = 2.0,
    seed: flags.Seed = 1,
    json: flags.Json = False,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
) -> None:
    """Order the rows and columns of a matrix for the largest sum above the diagonal.

    Example: lopside solve matrix.txt --seconds 10 --json
    """
    from mtcore.io.writing import write_json, write_lines
    from reorder.lop import solver
    from reorder.lop.matrix_files import read_matrix

    found = solver.solve(read_matrix(matrix, encoding), seconds, seed)
    if json:
        write_json(output, found._asdict())
    else:
        value = f"value {found.value:.15g} ({'optimal' if found.exact else 'the best found'})"
        write_lines(output, [" ".join(map(str, found.order)), value])
