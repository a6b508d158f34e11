"""Flags that several commands share, other than those that come from settings."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from mtcore.kernels.threads import core_count

Input = Annotated[Path | None, Option("--input", "-i", help="Read this, not standard input.")]
Output = Annotated[Path | None, Option("--output", "-o", help="Write this, not standard output.")]
Encoding = Annotated[str, Option(help="Encoding of the text. Output is UTF-8.")]
Json = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1)]
Threads = Annotated[int, Option(min=1)]
Tags = Annotated[Path | None, Option(help="A tag for each source token, or a treebank's UPOS.")]
Target = Annotated[
    Path | None, Argument(help="Without it, SOURCE has both sides: TSV, |||, JSON, TMX or XML.")
]
_TOKENIZE: dict[str, Any] = {"metavar": "LANG|true|false"}
Tokenize = Annotated[
    str | None, Option(help="Whether the text is raw. By default it shows that.", **_TOKENIZE)
]
TokenizeTarget = Annotated[str | None, Option(help="Likewise for the target.", **_TOKENIZE)]
SourceLang = Annotated[
    str | None, Option(metavar="LANG", help="The source's language, unless its file shows it.")
]
TargetLang = Annotated[str | None, Option(metavar="LANG", help="Likewise for the target.")]
OneBased = Annotated[
    bool | None,
    Option("--one-based/--zero-based", help="Where links count from, if they do not show it."),
]
TableFormat = Literal["text", "json", "markdown", "latex"]
Trials = Annotated[int, Option(min=1, max=1_000_000, help="Of the permutation test.")]

_MODEL = Option(
    "--model", "-m", help="A model file, an ARPA or KenLM file, or hf:NAME. Repeatable."
)
Models = Annotated[list[str], _MODEL]
OptionalModels = Annotated[list[str] | None, _MODEL]
Source = Annotated[Path | None, Option(help="The source sentences, for a seq2seq model.")]
TokenizeSource = Annotated[str | None, Option(help="Likewise for the source.", **_TOKENIZE)]
Lowercase = Annotated[bool, Option("--lowercase", help="Ignore letter case.")]
LoneScore = Annotated[
    Literal["cost", "score"] | None,
    Option(help="What the third of three fields is, if not inferred."),
]
ScoredLang = Annotated[
    str | None,
    Option(metavar="LANG", help="The references' language, for scores and for choosing."),
]
BleuTokenizer = Annotated[
    str | None, Option(help="sacrebleu's tokeniser for BLEU: by default the language's.")
]
ListBleuTokenizer = Annotated[
    str | None, Option(help="sacrebleu's tokeniser for BLEU: the language's, or none for tokens.")
]

CORES = core_count()
