"""Translate from Spanish with the defaults, beside the winner of AmericasNLP 2021.

DATA has a folder for each language, such as aym, with train, dev and test files for both sides,
monolingual.aym.gz, and the winner's outputs: winner-without-dev.txt and winner.txt. The scores are
sacrebleu's, for what the exported systems write.
"""

import argparse
import json
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import sacrebleu
from measure import cpu_seconds, data_file, show

from mtcore.io.reading import read_lines


def run_experiment(data: Path, work: Path) -> None:
    splits = [f"--{split}={data / split}" for split in ("train", "dev", "test")]
    luigi = [sys.executable, "-m", "luigi", "--module", "pipeline", "FullExperiment", *splits]
    luigi += ["--source-lang=es", f"--target-lang={data.name}", f"--work-dir={work}"]
    luigi += [f"--monolingual={data_file(data, f'monolingual.{data.name}')}"]
    start, used = time.monotonic(), cpu_seconds()
    subprocess.run(luigi, check=True, stdout=sys.stderr)
    minutes, cpu_minutes = (time.monotonic() - start) / 60, (cpu_seconds() - used) / 60
    show(f"{data.name}: the experiment", minutes=minutes, cpu_minutes=cpu_minutes)


def translate(system: str, source: Path, work: Path) -> list[str]:
    lopside = [sys.executable, "-m", "pipeline"]
    folder, output = work / f"export-{system}", work / f"{system}.out"
    if not folder.exists():
        subprocess.run([*lopside, "export", work, "--system", system, "-o", folder], check=True)
    subprocess.run(
        [*lopside, "translate", "--system", folder, "-i", source, "-o", output], check=True
    )
    return read_lines(output)


def scores(lines: list[str], references: list[str]) -> dict[str, float]:
    return {
        "chrF": sacrebleu.corpus_chrf(lines, [references]).score,
        "BLEU": sacrebleu.corpus_bleu(lines, [references]).score,
        "length": sum(map(len, lines)) / sum(map(len, references)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--languages", nargs="+", default=["aym", "hch", "nah", "shp", "tar"])
    parser.add_argument("--work", type=Path, default=Path("work/benchmarks"))
    options = parser.parse_args()
    chrf = defaultdict(list)
    for language in options.languages:
        data, work = options.data / language, options.work / language
        run_experiment(data, work)
        results = json.loads((work / "results.json").read_bytes())
        first, final = results["best_on_dev"], results["final"]["name"]
        outputs = {
            "without dev": translate(first, data / "test.es", work),
            "with dev": translate(final, data / "test.es", work),
            "winner, without dev": read_lines(data / "winner-without-dev.txt"),
            "winner, with dev": read_lines(data / "winner.txt"),
        }
        for name, lines in outputs.items():
            figures = scores(lines, read_lines(data / f"test.{language}"))
            show(f"{language}: {name}", **figures)
            chrf[name].append(figures["chrF"])
    for name, values in chrf.items():
        show(f"Mean: {name}", chrF=np.mean(values))


if __name__ == "__main__":
    main()
