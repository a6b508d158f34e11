"""The time, memory and BLEU of `FullExperiment`, beside those of another checkout of Lopside.

Options that are not listed here go to Luigi; with none, the demo runs. Give their paths in full.
Without --cold, run the demo once in each checkout first, so that its kernels are compiled.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path

from measure import run_measured, show

THIS_CHECKOUT = Path(__file__).resolve().parents[1]


def run_experiment(checkout: Path, folder: Path, options: list[str], cold: bool) -> float:
    """Show the figures of one run, and return its CPU seconds."""
    folder.mkdir()
    os.environ["PYTHONPATH"] = str(checkout.resolve())
    if cold:
        os.environ["NUMBA_CACHE_DIR"] = str(folder / "kernels")
    luigi = [sys.executable, "-m", "luigi", "--module", "pipeline", "FullExperiment"]
    start = time.monotonic()
    seconds, gigabytes = run_measured([*luigi, *options], folder)
    show(str(checkout), seconds=seconds, by_the_clock=time.monotonic() - start, gigabytes=gigabytes)
    results = json.loads((folder / "work" / "results.json").read_bytes())
    for stage in results["stages"]:
        cost = {"by_the_clock": stage["seconds"], "gigabytes": stage["megabytes"] / 1024}
        show(f"  {stage['name']}", **cost)
    print(*results["summary"], sep="\n", flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--beside", type=Path, action="append", default=[], help="another checkout")
    parser.add_argument("--cold", action="store_true", help="start with no compiled kernel")
    parser.add_argument("--keep", type=Path, help="a folder for the work directories")
    options, for_luigi = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        ours = run_experiment(THIS_CHECKOUT, folder / "this", for_luigi, options.cold)
        for number, checkout in enumerate(options.beside, 1):
            theirs = run_experiment(checkout, folder / f"beside-{number}", for_luigi, options.cold)
            show("this checkout's time over the other's, %", share=100 * ours / theirs)


if __name__ == "__main__":
    main()
