"""The `lopside` command. Subcommands import what they need as they run, so that help is quick."""

import os
import sys
from collections.abc import Callable

import typer

from mtcore.errors import LopsideError
from pipeline.cli import link_commands as corpus
from pipeline.cli import nbest_commands as nbest
from pipeline.cli import reordering_commands as reordering
from pipeline.cli import setup_commands as setup
from pipeline.cli import translation_commands as translation
from pipeline.cli import word_model_commands as ordering
from pipeline.console import end_status, show_progress


def _group(summary: str, *commands: Callable[..., None]) -> typer.Typer:
    group = typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for command in commands:
        group.command()(command)
    return group


app = _group(
    "Word order for machine translation. The whole experiment is a Luigi task.\n\n"
    "Example: luigi --module pipeline FullExperiment",
    *(corpus.align, corpus.oracle, reordering.train, reordering.apply, corpus.permute),
    *(corpus.evaluate, reordering.solve, ordering.order, translation.translate),
    *(translation.compare, setup.init, setup.doctor, setup.clean),
)
app.add_typer(
    _group(
        "Train and combine word-ordering models.\n\n"
        "Example: lopside lm train ngram train.en -o ngram.lop",
        ordering.train,
        ordering.tune,
    ),
    name="lm",
)
app.add_typer(
    _group(
        "Rescore n-best lists: Moses', Marian's, or JSON lines.\n\n"
        "Example: lopside nbest score -m bag2seq.lop < dev.nbest | lopside nbest tune dev.en",
        *(nbest.score, nbest.expand, nbest.tune, nbest.rerank),
    ),
    name="nbest",
)


def main() -> None:
    show_progress()
    try:
        app(prog_name="lopside")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (LopsideError, OSError) as error:
        end_status()
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    finally:
        end_status()
