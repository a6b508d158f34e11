"""Commands that compare translations, and experiments."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pipeline.cli import flags


def compare(
    reference: Path,
    baseline: str,
    systems: Annotated[list[str], Argument(help="Separate a system's tuning runs by commas.")],
    more_references: Annotated[
        list[Path] | None, Option("--reference", help="One more reference. Repeatable.")
    ] = None,
    format: flags.TableFormat = "text",
    target_lang: flags.ScoredLang = None,
    lowercase: flags.Lowercase = False,
    bleu_tokenizer: flags.BleuTokenizer = None,
    trials: flags.Trials = 10_000,
    seed: flags.Seed = 1,
    json: flags.Json = False,
    encoding: flags.Encoding = "utf-8",
    output: flags.Output = None,
) -> None:
    """BLEU, TER, chrF and chrF++ of translations, with paired tests against a baseline.

    Example: lopside compare test.en base.1,base.2,base.3 new.1,new.2,new.3
    """
    from mtcore.io.writing import write_json, write_lines
    from pipeline.report.tables import FORMATS, legend, systems_table
    from rescoring import compare_systems

    references = [reference, *(more_references or ())]
    scoring, statistics = compare_systems.read_comparison(
        references, [baseline, *systems], encoding, lowercase, bleu_tokenizer, target_lang
    )
    rows = compare_systems.compare(statistics, trials, seed)
    signatures = scoring.signatures(list(statistics[0][1][0]))
    if json or format == "json":
        write_json(output, {"systems": rows, "signatures": signatures})
    else:
        lines = [f"{name}: {text}" for name, text in signatures.items()]
        lines += [] if "ter" in signatures else [compare_systems.NO_TER]
        notes = ["", legend(rows), *lines] if format == "text" else []
        write_lines(output, [*FORMATS[format](systems_table(rows)), *notes])


def runs(
    work_dirs: list[Path],
    system: Annotated[str | None, Option(help="By default, each one's best on dev.")] = None,
    format: flags.TableFormat = "text",
    trials: flags.Trials = 10_000,
    seed: flags.Seed = 1,
    json: flags.Json = False,
    output: flags.Output = None,
) -> None:
    """One table of several experiments: how they differ, and paired tests against the first.

    Example: lopside runs work-linear work-lstm --system reordered-msd
    """
    from mtcore.io.writing import write_json, write_lines
    from pipeline.report.runs_table import compare_runs, runs_notes, runs_table
    from pipeline.report.tables import FORMATS, legend

    rows = compare_runs(work_dirs, system, trials, seed)
    if json or format == "json":
        write_json(output, {"experiments": rows})
    else:
        notes = ["", legend(rows), *runs_notes(rows)] if format == "text" else []
        write_lines(output, [*FORMATS[format](runs_table(rows)), *notes])
