"""Options that several commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from mtcore.kernels.threads import core_count
from rescoring.settings import MAX_BEAM

Input = Annotated[Path | None, Option("--input", "-i", help="Read this, not standard input.")]
Output = Annotated[Path | None, Option("--output", "-o", help="Write this, not standard output.")]
Encoding = Annotated[str, Option(help="Encoding of the text. Output is UTF-8.")]
Json = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1)]
Threads = Annotated[int, Option(min=1)]
Tags = Annotated[Path | None, Option(help="A tag for each source token.")]
Rule = Annotated[
    Literal["paper", "neighbour"],
    Option(help="German′ sends unlinked words to the front, or keeps them beside a neighbour."),
]
AlignerName = Annotated[Literal["eflomal", "builtin", "fast_align"], Option()]
Tokenize = Annotated[str | None, Option(metavar="LANG", help="The source is raw: tokenise it.")]
TokenizeTarget = Annotated[str | None, Option(metavar="LANG", help="So is the target.")]

Models = Annotated[
    list[str],
    Option("--model", "-m", help="A model file, an ARPA or KenLM file, or hf:NAME. Repeatable."),
]
Source = Annotated[Path | None, Option(help="The source sentences, for a seq2seq model.")]
Lowercase = Annotated[bool, Option("--lowercase", help="Ignore letter case.")]
BleuTokenizer = Annotated[str, Option(help="sacrebleu's tokeniser for BLEU.")]
Beam = Annotated[int, Option(min=1, max=MAX_BEAM)]
MaxShift = Annotated[int | None, Option(min=1, help="No word moves further than this.")]

CORES = core_count()


def print_figures(figures: Mapping[str, float], as_json: bool, output: Path | None) -> None:
    from mtcore.io.writing import write_json, write_lines

    if as_json:
        write_json(output, {name: round(value, 2) for name, value in figures.items()})
    else:
        write_lines(output, (f"{name:<10}{value:7.2f}" for name, value in figures.items()))
