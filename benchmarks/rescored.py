"""Compare ways to build `rescored` on ja-en, where each seed trains its own models.

DATA holds train, dev and test files in Japanese and English. The small corpus is its first 10,000
pairs, and the monolingual text is the English of the others. Each row is tested against the first.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from mtcore.io.locations import Location
from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from pipeline.report.tables import FORMATS, systems_table
from rescoring.compare_systems import compare
from third_party.sacrebleu_scoring import Statistics

PAIRS = 10_000
SMALL = f"--max-pairs {PAIRS} --final-training false"
MONOLINGUAL = SMALL + " --monolingual {work}/monolingual.en"
TABLES = {
    "reordering": {"original-rescored": "--systems original-rescored", "rescored": ""},
    "monolingual": {
        "with monolingual text": MONOLINGUAL,
        "and no bag2seq": f"{MONOLINGUAL} --rescore-models seq2seq",
        "the pairs alone": SMALL,
    },
    "choices": {
        "the defaults": SMALL,
        "next orders": f"{SMALL} --rescore-pool original-msd,lop-feature,next-orders",
        "LOP score": f"{SMALL} --rescore-lop",
        "reverse": f"{SMALL} --rescore-models bag2seq,seq2seq,reverse",
        "r2l": f"{SMALL} --rescore-models bag2seq,seq2seq,r2l",
        "ensemble": f"{SMALL} --rescore-ensemble 2",
        "large": f"{SMALL} --model-preset large",
    },
}


def run(options: str, seed: int, data: Path, work: Path) -> Statistics:
    """The statistics of the experiment's last system on the test set."""
    words = [word.format(work=work) for word in options.split()]
    splits = [f"--{split}={data / split}" for split in ("train", "dev", "test")]
    luigi = [sys.executable, "-m", "luigi", "--module", "pipeline", "FullExperiment", *splits]
    luigi += ["--source-lang=ja", "--casing=lower", "--systems=rescored", f"--seed={seed}"]
    subprocess.run([*luigi, *words, f"--work-dir={work / 'ja-en'}"], check=True, stdout=sys.stderr)
    system = json.loads((work / "ja-en/results.json").read_bytes())["systems"][-1]
    return dict(np.load((work / "ja-en" / system["translations"][0]).with_name("statistics.npz")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("work/benchmarks"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--rows", type=int, nargs="+", help="only these, counted from 1")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    english = read_lines(Location.beside(str(options.data / "train"), "en").fetch())
    write_lines(options.work / "monolingual.en", english[PAIRS:])
    systems = [
        (name, [run(flags, seed, options.data, options.work) for seed in options.seeds])
        for number, (name, flags) in enumerate(TABLES[options.table].items(), 1)
        if number in (options.rows or [number])
    ]
    print(*FORMATS["text"](systems_table(compare(systems))), sep="\n")


if __name__ == "__main__":
    main()
