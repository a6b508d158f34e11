"""Commands that translate, and compare translations."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from pipeline.cli import flags
from pipeline.cli.setting_flags import text_filter


@text_filter
def translate(
    config: Annotated[Path, Option("--config", "-f", help="A phrase-based moses.ini.")],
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
    """Translate with the built-in decoder. It reads all the input first, to filter the tables.

    Example: lopside translate -f moses.ini < test.de > test.out
    """
    from dataclasses import replace

    from mtcore.engine.decoder.decoder import Decoder
    from mtcore.formats.moses_ini import read_ini
    from mtcore.formats.nbest import write_nbest
    from mtcore.io.reading import name_of, read_lines, regular_file
    from mtcore.io.writing import protect_inputs
    from mtcore.text.tokens import escape, unescape, write_sentences
    from reorder.examples import with_tags
    from reorder.reorderer import Reorderer
    from third_party.moses_tokenizer import splitter

    system = read_ini(regular_file(config))
    protect_inputs(output, [system.phrase_table, system.reordering_table, system.language_model])
    tokens = map(splitter(tokenize), read_lines(input, encoding))
    sentences = [[escape(unescape(token)) for token in sentence] for sentence in tokens]
    text = with_tags(sentences, name_of(input), tags, encoding)
    matrices = Reorderer.load(lop).matrices(text) if lop else None
    system = replace(system, pop_limit=pop_limit or system.pop_limit)
    lists = Decoder(system, sentences, threads, matrices).nbest(nbest or 1)
    if nbest:
        write_nbest(output, lists)
    else:
        write_sentences(output, (hypotheses[0].tokens for hypotheses in lists))


def compare(
    reference: Path,
    baseline: str,
    systems: Annotated[list[str], Argument(help="Separate a system's tuning runs by commas.")],
    more_references: Annotated[
        list[Path] | None, Option("--reference", help="One more reference. Repeatable.")
    ] = None,
    format: Literal["text", "json", "markdown", "latex"] = "text",
    lowercase: flags.Lowercase = False,
    bleu_tokenizer: flags.BleuTokenizer = "13a",
    trials: Annotated[int, Option(min=1, max=1_000_000)] = 10_000,
    seed: flags.Seed = 1,
    json: flags.Json = False,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
) -> None:
    """BLEU, TER and chrF of translations, with paired permutation tests against a baseline.

    Example: lopside compare test.en base.1,base.2,base.3 new.1,new.2,new.3
    """
    from mtcore.io.reading import read_parallel
    from mtcore.io.writing import write_json, write_lines
    from pipeline.report.tables import FORMATS, legend, systems_table
    from rescoring.compare_systems import compare_files
    from third_party.sacrebleu_scoring import Scoring

    references = read_parallel([reference, *(more_references or ())], encoding)
    scoring = Scoring(references, lowercase, bleu_tokenizer)
    rows = compare_files(scoring, reference, [baseline, *systems], trials, seed, encoding)
    if json or format == "json":
        write_json(output, {"systems": rows, "signatures": scoring.signatures()})
    else:
        signatures = (f"{name}: {text}" for name, text in scoring.signatures().items())
        notes = ["", legend(rows), *signatures] if format == "text" else []
        write_lines(output, [*FORMATS[format](systems_table(rows)), *notes])
