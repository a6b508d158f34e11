"""The `lopside` command. Subcommands import what they need as they run, so that help is quick."""

import atexit
import gc
import os
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from mtcore.errors import LopsideError, explain_hidden_packages
from mtcore.memory import rare_collections
from pipeline.cli import comparison_commands as comparison
from pipeline.cli import link_commands as links
from pipeline.cli import nbest_commands as nbest
from pipeline.cli import reordering_commands as reordering
from pipeline.cli import setup_commands as setup
from pipeline.cli import translation_commands as translation
from pipeline.cli import word_model_commands as word_models
from pipeline.cli.setting_flags import with_flags
from pipeline.console import end_status, show_progress

_STYLE: dict[str, Any] = dict(
    add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _deferred(function: Callable[..., None]) -> type[TyperCommand]:
    """A command that makes its flags only once it is chosen, since that imports its settings."""

    class Deferred(TyperCommand):
        def make_context(self, *arguments: Any, **options: Any) -> Any:
            single = typer.Typer(**_STYLE)
            single.command()(with_flags(function))
            return typer.main.get_command(single).make_context(*arguments, **options)

    return Deferred


def _group(summary: str, example: str, *functions: Callable[..., None]) -> typer.Typer:
    group = typer.Typer(help=f"{summary}\n\nExample: {example}", no_args_is_help=True, **_STYLE)
    for function in functions:
        name = function.__name__.replace("_", "-")
        group.command(name, cls=_deferred(function), help=function.__doc__)(lambda: None)
    return group


app = _group(
    "Word order for machine translation. The whole experiment is a Luigi task.",
    "luigi --module pipeline FullExperiment",
    *(links.align, links.oracle, reordering.train, reordering.apply, links.permute),
    *(links.evaluate, reordering.solve, word_models.order, translation.export),
    *(
        translation.translate,
        comparison.compare,
        comparison.runs,
        setup.init,
        setup.doctor,
        setup.clean,
    ),
)
_lm = _group(
    "Train and combine word-ordering models.",
    "lopside lm train ngram train.en -o ngram.lop",
    *(word_models.train, word_models.tune),
)
_nbest = _group(
    "Rescore n-best lists: Moses', Marian's, cdec's, Nematus', fairseq's, or JSON lines.",
    "lopside nbest fit dev.en -i dev.nbest -m ngram.lop -o rescorer.lop",
    *(nbest.fit, nbest.apply, nbest.pool),
    *(nbest.score, nbest.tune_search, nbest.expand, nbest.tune, nbest.rerank),
)
app.add_typer(_lm, name="lm")
app.add_typer(_nbest, name="nbest")


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        from importlib import metadata

        print("lopside", metadata.version("lopside"))
        raise typer.Exit


def main() -> None:
    show_progress()
    try:
        with explain_hidden_packages(LopsideError), rare_collections():
            app(prog_name="lopside")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (LopsideError, OSError) as error:
        end_status()
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        sys.exit("Error: out of memory. Give less text at once, or fewer --threads.")
    finally:
        end_status()
        atexit.register(gc.freeze)  # or the last collection takes a tenth of a second
