"""Commands that set an experiment up, and tidy up after it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pipeline.cli import flags


def init(
    train: Annotated[str, Argument(help="A prefix: corpus/train for corpus/train.de and .en.")],
    source_lang: str,
    target_lang: str,
    dev: Annotated[str, Option(help="By default, held out of train.")] = "",
    test: Annotated[str, Option(help="By default, held out of train.")] = "",
    tokenize: Annotated[
        bool, Option("--tokenize", help="The text is raw, whatever it shows.")
    ] = False,
    output: Annotated[Path, Option("--output", "-o")] = Path("luigi.cfg"),
) -> None:
    """Write a commented luigi.cfg for an experiment on your corpus.

    Example: lopside init corpus/train de en --dev corpus/dev --test corpus/test
    """
    from pipeline.cli.init_config import write_configuration

    corpus = {"train": train, "dev": dev, "test": test, "tokenize": "true" if tokenize else ""}
    write_configuration(output, corpus | {"source_lang": source_lang, "target_lang": target_lang})


def clean(
    work_dir: Path,
    delete: Annotated[bool, Option("--delete", help="Remove them too.")] = False,
) -> None:
    """List what the results in a work directory do not use.

    Example: lopside clean work --delete
    """
    from mtcore.io.writing import write_lines
    from tasks.framework.work_directory import Workspace, remove, total_size

    with Workspace(work_dir).unused() as paths:
        for path in paths:
            write_lines(None, [f"{total_size(path) / 2**20:9.1f} MB  {path}"])
            if delete:
                remove(path)


def doctor(
    moses_root: Annotated[Path | None, Option(envvar="MOSES_ROOT")] = None,
    json: flags.Json = False,
) -> None:
    """Check the outside tools. Exits with 1 if one that you have set up does not work.

    Example: lopside doctor --moses-root ~/mosesdecoder
    """
    from mtcore.io.writing import write_json, write_lines
    from third_party.doctor import examine

    findings = examine(moses_root)
    if json:
        write_json(None, [finding._asdict() for finding in findings])
    else:
        write_lines(None, (f"{status:<8}{tool:<14}{detail}" for tool, status, detail in findings))
    if any(finding.status == "broken" for finding in findings):
        raise SystemExit(1)
