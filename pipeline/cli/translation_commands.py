"""Commands that export a system, and translate with one."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from pipeline.cli import flags
from pipeline.cli.setting_flags import text_filter


def export(
    work_dir: Path,
    output: Annotated[Path, Option("--output", "-o", help="The folder to make.")],
    system: Annotated[str | None, Option(help="By default, the one that is best on dev.")] = None,
) -> None:
    """Copy all that one of an experiment's systems needs into a folder that can be moved.

    Example: lopside export work -o de-en
    """
    from pipeline.system.export_system import export_system

    export_system(work_dir, output, system)


@text_filter
def translate(
    system: Annotated[Path | None, Option(help="A folder from `lopside export`.")] = None,
    config: Annotated[Path | None, Option("--config", "-f", help="Or a moses.ini.")] = None,
    nbest: Annotated[int | None, Option(min=1, max=10_000, help="Print n-best lists.")] = None,
    pop_limit: Annotated[int | None, Option(min=1, max=100_000, help="400 is quick.")] = None,
    lop: Annotated[Path | None, Option(help="The model of a LinearOrdering feature.")] = None,
    tags: flags.Tags = None,
    tokenize: flags.Tokenize = None,
    threads: flags.Threads = flags.CORES,
    input: flags.Input = None,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
) -> None:
    """Translate with an exported system, line by line, or with a phrase-based moses.ini.

    Example: lopside translate --system de-en < new.de > new.en
    """
    from lopside.system.translator import Translator
    from mtcore.formats.moses_ini import read_ini
    from mtcore.formats.nbest_files import write_nbest
    from mtcore.io.reading import regular_file
    from mtcore.io.writing import protect_inputs, write_batches
    from mtcore.text.tokens import write_sentences
    from pipeline.system.ini_translation import read_source, translate_text
    from third_party.preparation import Hints

    if system and not (config or nbest or pop_limit or lop or tokenize):
        return write_batches(output, Translator(system, threads).stream(input, tags, encoding))
    if system or not config:
        raise BadParameter(
            "Give --system or -f. An exported system has its own settings, so only -f goes with "
            "--nbest, --pop-limit, --lop and --tokenize."
        )
    if tags and not lop:
        raise BadParameter("With -f, --tags are for the model of --lop.")
    ini = read_ini(regular_file(config))
    protect_inputs(output, [*ini.tables, *ini.language_models.values()])
    text = read_source(input, tags, Hints.of(tokenize), encoding)
    lists = translate_text(ini, text, lop, nbest or 1, pop_limit, threads)
    if nbest:
        return write_nbest(output, lists)
    return write_sentences(output, (hypotheses[0].tokens for hypotheses in lists))
