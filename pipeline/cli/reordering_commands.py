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
    one_based: flags.OneBased = None,
    threads: flags.Threads = flags.CORES,
    encoding: flags.Encoding = "utf-8",
    **settings: Any,
) -> None:
    """Learn to put source words into the target's order.

    Example: lopside train train.de train.en -o de-en.lop
    """
    from mtcore.io.checkpoint import checkpoint_beside
    from mtcore.io.writing import check_writable
    from mtcore.kernels.threads import limit_torch
    from reorder.scorers.scorer_table import SCORERS
    from reorder.training import Labelling, chosen_aligner, train_on_split
    from third_party.corpus_sides import read_one_side, read_sides
    from third_party.corpus_split import Split
    from third_party.preparation import Hints

    if bool(dev) != bool(dev_links) or bool(dev_tags) != bool(dev and tags):
        raise BadParameter("--dev goes with --dev-links, and with --dev-tags if there are --tags.")
    if links and label_pairs:
        raise BadParameter("--label-pairs is for an aligner. Leave it out, or leave out --links.")
    trainer = SCORERS.chosen(settings)
    aligner = chosen_aligner(settings, has_links=bool(links))
    check_writable(output)
    limit_torch(threads)
    hints = Hints.of(tokenize, source_lang), Hints.of(tokenize_target, target_lang)
    held = Split(read_one_side(dev, "source", hints[0], encoding)) if dev else None
    held = held and held.with_files(dev_links, dev_tags, encoding, one_based)
    first, second = read_sides(source, target, hints, encoding)
    corpus = Split(first, [second]).with_files(links, tags, encoding, one_based)
    with checkpoint_beside(output, ".links") as aligning, checkpoint_beside(output) as training:
        labelling = Labelling(aligner, label_pairs, threads, aligning) if aligner else None
        train_on_split(corpus, held, trainer, labelling, training).save(output)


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
    from third_party.preparation import Hints

    if explain and format != "text":
        raise BadParameter("--explain is a format of its own. Leave out --format.")
    conventions = Conventions.from_options(settings)
    form = "explain" if explain else format
    hints = Hints.of(tokenize)
    stage = Filter(Reorderer.load(model), conventions, form, nbest, threads, hints, projective)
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
