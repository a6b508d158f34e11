"""Each stage of the built-in engine beside Moses, in CPU seconds. Moses runs if MOSES_ROOT is set.

DATA holds tokenised train, dev and test files for both languages, and train.links.
"""

import argparse
import os
import tempfile
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path

import sacrebleu
from measure import data_file, show, show_comparison, timed

from mtcore.engine import engine_protocol as engine
from mtcore.engine.builtin_engine import BuiltinEngine
from mtcore.engine.engine_protocol import AlignedFiles, Engine, Tuning
from mtcore.formats.moses_ini import START_WEIGHTS, System, write_ini
from mtcore.formats.nbest_files import read_nbest
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from mtcore.text.tokens import escape
from mtcore.variants import Job
from rescoring.compare_systems import compare
from third_party.engines.moses import MosesEngine
from third_party.sacrebleu_scoring import Scoring, ScoringRules

POP_LIMIT = 400


def prepare(data: Path, languages: tuple[str, str], work: Path) -> None:
    for split in ("train", "dev", "test"):
        for side, language in zip("fe", languages, strict=True):
            lines = read_lines(data_file(data, f"{split}.{language}"))
            write_lines(work / f"{split}.{side}", (escape(line.lower()) for line in lines))
    write_lines(work / "train.links", read_lines(data_file(data, "train.links")))


def train(name: str, tool: Engine, work: Path) -> System:
    folder = work / name
    folder.mkdir()
    _, seconds = timed(tool.train_language_model, work / "train.e", 5, Job(folder))
    show(f"{name}: language model", seconds=seconds)
    corpus = AlignedFiles(work / "train.f", work / "train.e", work / "train.links")
    show(f"{name}: tables", seconds=timed(tool.train_tables, corpus, True, Job(folder))[1])
    files = (engine.PHRASE_TABLE, engine.LANGUAGE_MODEL, engine.REORDERING_TABLE)
    return System(*(folder / file for file in files), START_WEIGHTS, pop_limit=POP_LIMIT)


def tune(name: str, tool: Engine, system: System, work: Path, tuning: Tuning) -> System:
    dev = engine.Source(work / "dev.f"), [work / "dev.e"]
    weights, seconds = timed(tool.tune, system, *dev, tuning, Job(work / name))
    show(f"{name}: tuning, {tuning.optimiser} {tuning.seed}", seconds=seconds)
    tuned = replace(system, weights=weights)
    write_ini(tuned, work / name / f"moses.{tuning.optimiser}.{tuning.seed}.ini")
    return tuned


def best_translations(nbest: Path) -> list[str]:
    return [" ".join(best.tokens) for best, *_ in read_nbest(nbest)]


def translation_bleu(nbest: Path, reference: Path) -> float:
    output = best_translations(nbest)
    return sacrebleu.corpus_bleu(output, [read_lines(reference)], tokenize="none", force=True).score


def decode(label: str, tool: Engine, system: System, work: Path) -> None:
    """The time includes filtering and loading the model, for both engines."""
    _, seconds = timed(tool.decode, system, engine.Source(work / "test.f"), 1, Job(work))
    totals = [best.total for best, *_ in read_nbest(work / engine.NBEST)]
    bleu = translation_bleu(work / engine.NBEST, work / "test.e")
    show(label, seconds=seconds, BLEU=bleu, model_score_x100=100 * sum(totals) / len(totals))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("languages", nargs=2)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--iterations", type=int, default=Tuning.iterations)
    parser.add_argument(
        "--optimiser", nargs="+", choices=["mert", "mira"], default=[Tuning.optimiser]
    )
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the models")
    options = parser.parse_args()
    builtin = BuiltinEngine()
    tools: dict[str, Engine] = {"built-in": builtin}
    if "MOSES_ROOT" in os.environ:
        tools["Moses"] = MosesEngine()
    with tempfile.TemporaryDirectory() as scratch:
        work = options.keep or Path(scratch)
        prepare(options.data, options.languages, work)
        scoring = Scoring([read_lines(work / "test.e")], ScoringRules())
        runs = defaultdict(list)
        for name, tool in tools.items():
            system = train(name, tool, work)
            for optimiser, seed in product(options.optimiser, range(1, options.seeds + 1)):
                tuning = Tuning(optimiser, options.iterations, seed=seed)
                tuned = tune(name, tool, system, work, tuning)
                decode(f"{name}: decoding, {optimiser} {seed}", tool, tuned, work)
                output = best_translations(work / engine.NBEST)
                runs[f"{name}, {optimiser}"].append(scoring.statistics(output, ["bleu"]))
        show_comparison(compare(list(runs.items())), "bleu")
        if "Moses" in tools:
            decode("built-in: decoding that system", builtin, tuned, work)


if __name__ == "__main__":
    main()
