"""Flags that several commands share, other than those that come from settings."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mtcore.kernels.threads import core_count

Input = Annotated[Path | None, Option("--input", "-i", help="Read this, not standard input.")]
Output = Annotated[Path | None, Option("--output", "-o", help="Write this, not standard output.")]
Encoding = Annotated[str, Option(help="Encoding of the text. Output is UTF-8.")]
Json = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1)]
Threads = Annotated[int, Option(min=1)]
Tags = Annotated[Path | None, Option(help="A tag for each source token.")]
Target = Annotated[
    Path | None, Argument(help="Without it, SOURCE has both sides, separated by a tab or |||.")
]
Tokenize = Annotated[str | None, Option(metavar="LANG", help="The source is raw: tokenise it.")]
TokenizeTarget = Annotated[str | None, Option(metavar="LANG", help="So is the target.")]

Models = Annotated[
    list[str],
    Option("--model", "-m", help="A model file, an ARPA or KenLM file, or hf:NAME. Repeatable."),
]
Source = Annotated[Path | None, Option(help="The source sentences, for a seq2seq model.")]
RawLists = Annotated[
    str | None, Option("--tokenize", metavar="LANG", help="The hypotheses are raw text.")
]
RawSource = Annotated[str | None, Option(metavar="LANG", help="So is the source.")]
Lowercase = Annotated[bool, Option("--lowercase", help="Ignore letter case.")]
BleuTokenizer = Annotated[str, Option(help="sacrebleu's tokeniser for BLEU.")]
ListBleuTokenizer = Annotated[
    str | None, Option(help="sacrebleu's tokeniser for BLEU: 13a with --tokenize, or else none.")
]

CORES = core_count()
