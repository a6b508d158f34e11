"""Run the experiments behind one table of BLEU gains, and print each one's results.

DATA holds the folders de-en, ja-en and kyoto, each with train, dev and test files, and gold/de-en
and gold/kyoto with their .links. A corpus' experiments share a work directory, so a rerun is quick.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from measure import show

CORPORA = {
    "de-en": "--source-lang de --gold {data}/gold/de-en",
    "ja-en": "--source-lang ja",
    "kyoto": "--source-lang ja --gold {data}/gold/kyoto",
}
REORDERING = "--systems reordered-msd --seeds 3"
LSTM = f"{REORDERING} --scorer lstm"
KYOTO = "--max-pairs 100000 --seeds 3"
MOSES = f"{REORDERING} --engine moses"
RESCORING = "--systems original-rescored,rescored"

TABLES = {
    "setups": [
        ("de-en", REORDERING),
        ("de-en", f"{REORDERING} --aligner neural"),
        ("de-en", f"{LSTM} --label-aligner neural"),
        ("de-en", f"{LSTM} --aligner neural"),
        ("de-en", f"{LSTM} --aligner neural --source-orders 10"),
    ],
    "corpora": [
        ("ja-en", REORDERING),
        ("kyoto", f"{KYOTO} --systems reordered-msd"),
        ("kyoto", f"{KYOTO} --systems reordered-msd --label-aligner neural --label-pairs 20000"),
        ("kyoto", "--max-pairs 100000 --systems reordered-msd --prune false"),
    ],
    "rescoring": [
        ("de-en", f"{RESCORING} --seeds 3"),
        ("kyoto", f"{RESCORING} {KYOTO}"),
    ],
    "costlier": [
        ("de-en", "--systems rescored --seeds 3 --aligner neural --scorer lstm"),
        ("de-en", "--systems rescored --seeds 3 --model-passes 8"),
        ("de-en", f"{RESCORING} --seeds 3 --model-preset large"),
    ],
    "moses": [
        ("ja-en", f"{MOSES} --tuning-iterations 5"),
        ("de-en", f"{MOSES} --tuning-iterations 4 --pop-limit 100"),
    ],
    "joeynmt": [("ja-en", "--systems original,reordered")],
    "scale": [
        ("kyoto", "--systems reordered-msd --max-pairs 40000"),
        ("kyoto", "--systems reordered-msd"),
    ],
}
CONFIGURATIONS = {"joeynmt": "examples/joeynmt/luigi.cfg"}


def run(corpus: str, options: str, data: Path, work: Path) -> None:
    words = [word.format(data=data) for word in f"{CORPORA[corpus]} {options}".split()]
    splits = [f"--{split}={data / corpus / split}" for split in ("train", "dev", "test")]
    luigi = [sys.executable, "-m", "luigi", "--module", "pipeline", "FullExperiment"]
    print(f"\n{corpus}: {options}", flush=True)
    subprocess.run(
        [*luigi, *splits, "--casing=lower", *words, f"--work-dir={work / corpus}"], check=True
    )
    results = json.loads((work / corpus / "results.json").read_bytes())
    if gold := results["reordering"].get("gold"):
        show("By people's links", uncrossed=gold["uncrossed"])
    if steps := results.get("ablation"):
        first = steps[0]["bleu"]
        last = steps[-2]["bleu"]  # the oracle comes after
        gain = last["score"] - first["score"]
        print(
            f"Rescoring gains {gain:.2f} BLEU, p = {last['p']:.4f}, p_runs = {last['p_runs']:.4f}"
        )
    seconds = defaultdict(float)
    megabytes = defaultdict(float)
    for stage in results["stages"]:
        kind = stage["name"].partition("-")[0]
        seconds[kind] = max(seconds[kind], stage["seconds"])
        megabytes[kind] = max(megabytes[kind], stage["megabytes"])
    for kind in seconds:
        show(f"Slowest {kind}", seconds=seconds[kind], gigabytes=megabytes[kind] / 1024)
    show("All stages", minutes=sum(stage["seconds"] for stage in results["stages"]) / 60)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("work/benchmarks"))
    parser.add_argument("--rows", type=int, nargs="+", help="only these, counted from 1")
    options = parser.parse_args()
    if options.table in CONFIGURATIONS:
        os.environ["LUIGI_CONFIG_PATH"] = CONFIGURATIONS[options.table]
    for number, (corpus, flags) in enumerate(TABLES[options.table], 1):
        if number in (options.rows or [number]):
            run(corpus, flags, options.data.resolve(), options.work)


if __name__ == "__main__":
    main()
