"""The `lopside` command. Subcommands import what they need as they run, so that help is quick."""

import os
import sys

import typer

from mtcore.errors import LopsideError
from pipeline.commands import corpus, reordering, translation
from pipeline.console import show_progress

app = typer.Typer(
    help="Word order for machine translation. The whole experiment is: "
    "luigi --module pipeline FullExperiment",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    corpus.align,
    corpus.oracle,
    reordering.train,
    reordering.apply,
    corpus.permute,
    corpus.evaluate,
    reordering.solve,
    translation.translate,
    translation.compare,
    translation.doctor,
):
    app.command()(command)


def main() -> None:
    show_progress()
    try:
        app(prog_name="lopside")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (LopsideError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
