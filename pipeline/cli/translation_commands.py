"""Commands that export a system, and translate with one."""

from json import dumps
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from pipeline.cli import flags
from pipeline.cli.setting_flags import text_filter


def export(
    work_dir: Path,
    output: Annotated[Path, Option("--output", "-o", help="The folder to make.")],
    system: Annotated[str | None, Option(help="By default, the one that is best on dev.")] = None,
    moses: Annotated[bool, Option("--moses", help="Add the text files that Moses runs.")] = False,
) -> None:
    """Copy all that one of an experiment's systems needs into a folder that can be moved.

    Example: lopside export work -o de-en
    """
    from pipeline.system.export_system import export_system

    export_system(work_dir, output, system, moses)


@text_filter
def translate(
    system: Annotated[Path | None, Option(help="A folder from `lopside export`.")] = None,
    glossary: Annotated[
        Path | None, Option(help="Lines of a term, a tab and its translation.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Add links, unknown words and a score.")] = False,
    prepare: Annotated[bool, Option("--prepare", help="Only write the decoder's input.")] = False,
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
    if system and not (config or nbest or pop_limit or lop or tokenize):
        if prepare and (json or glossary):
            raise BadParameter("--prepare does not translate. Leave out --json and --glossary.")
        form = "prepared" if prepare else "json" if json else "text"
        return _with_system(system, threads, glossary, form, (input, tags, encoding), output)

    from mtcore.formats.moses_ini import read_ini
    from mtcore.formats.nbest_files import write_nbest
    from mtcore.io.reading import regular_file
    from mtcore.io.writing import protect_inputs
    from mtcore.text.tokens import write_sentences
    from pipeline.system.ini_translation import read_source, translate_text
    from third_party.preparation import Hints

    if system or not config:
        raise BadParameter(
            "Give --system or -f. An exported system has its own settings, so only -f goes with "
            "--nbest, --pop-limit, --lop and --tokenize."
        )
    if glossary or json or prepare:
        raise BadParameter("--glossary, --json and --prepare go with --system, and not with -f.")
    if tags and not lop:
        raise BadParameter("With -f, --tags are for the model of --lop.")
    ini = read_ini(regular_file(config))
    protect_inputs(output, [*ini.tables, *ini.language_models.values()])
    text = read_source(input, tags, Hints.of(tokenize), encoding)
    lists = translate_text(ini, text, lop, nbest or 1, pop_limit, threads)
    if nbest:
        return write_nbest(output, lists)
    return write_sentences(output, (hypotheses[0].tokens for hypotheses in lists))


def _with_system(
    folder: Path,
    threads: int,
    glossary: Path | None,
    form: str,
    given: tuple[Path | None, Path | None, str],
    output: Path | None,
) -> None:
    """`given` has the input, its tags, and their encoding."""
    from lopside.system.translator import Translator
    from mtcore.io.writing import write_batches
    from mtcore.kernels.threads import limit_torch

    limit_torch(1)  # each of our threads takes a batch of its own
    translator = Translator(folder, threads, glossary, given[-1])
    if form != "json":
        stream = translator.stream if form == "text" else translator.stream_prepared
        return write_batches(output, stream(*given))
    batches = translator.stream_explained(*given)
    lines = ([dumps(line._asdict(), ensure_ascii=False) for line in batch] for batch in batches)
    return write_batches(output, lines)
