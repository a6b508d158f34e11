"""The size, speed and memory of exported systems, beside their peers on the same lines.

Each FOLDER is from `lopside export`. `FOLDER=CHECKOUT` runs it with another checkout's Lopside.
Times are by the clock. Lines a second leave out the time to the first line.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import sacrebleu
from measure import show

from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from mtcore.text.tokens import unescape

LOPSIDE = [sys.executable, "-m", "pipeline", "translate"]
REPEATS = 3


def run(
    command: Sequence[object], lines: list[str], folder: Path
) -> tuple[float, float, list[str]]:
    """The seconds and the peak megabytes of a filter, and its output."""
    with tempfile.TemporaryDirectory() as scratch:
        given, written = Path(scratch, "in"), Path(scratch, "out")
        write_lines(given, lines)
        with given.open() as stdin, written.open("w") as stdout:
            start = time.monotonic()
            streams = dict(stdin=stdin, stdout=stdout, stderr=subprocess.DEVNULL)
            process = subprocess.Popen(list(map(str, command)), cwd=folder, **streams)
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"{command} failed")
        return time.monotonic() - start, usage.ru_maxrss / 1024, read_lines(written)


def measure(name: str, command: Sequence[object], lines: list[str], folder: Path) -> list[str]:
    first = min(run(command, lines[:1], folder)[0] for _ in range(REPEATS))
    seconds, megabytes, output = run(command, lines, folder)
    speed = (len(lines) - 1) / (seconds - first)
    show(name, first_line=first, lines_a_second=speed, peak_megabytes=megabytes)
    return output


def megabytes_in(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def beside_moses(folder: Path, moses: Path, lines: list[str], references: list[str]) -> None:
    """Both decoders on the same prepared input. BLEU is on their tokens, in lower case."""
    prepared = run([*LOPSIDE, "--system", folder, "--prepare"], lines, Path())[2]
    texts = (file for file in folder.iterdir() if file.suffix == ".gz")
    show("Moses' files", megabytes=sum(file.stat().st_size for file in texts) / 1e6)
    outputs = {
        "Moses": measure("Moses", [moses, "-f", "moses.ini"], prepared, folder),
        "built-in": run([*LOPSIDE, "-f", "moses.ini", "--tokenize=false"], prepared, folder)[2],
    }
    for name, output in outputs.items():
        plain = list(map(unescape, output))
        score = sacrebleu.corpus_bleu(
            plain, [references], lowercase=True, tokenize="none", force=True
        )
        show(name, BLEU=score.score)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("folders", nargs="+", metavar="FOLDER")
    parser.add_argument("--lines", type=int, help="translate only the first lines")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--moses", nargs=2, type=Path, metavar=("PROGRAM", "REFERENCE"))
    options = parser.parse_args()
    lines = read_lines(options.source)[: options.lines]
    for name, _, checkout in (folder.partition("=") for folder in options.folders):
        folder = Path(name).resolve()
        if options.moses:
            references = read_lines(options.moses[1])[: options.lines]
            beside_moses(folder, options.moses[0].resolve(), lines, list(map(unescape, references)))
            continue
        show(folder.name, megabytes=megabytes_in(folder))
        for threads in options.threads:
            command = [*LOPSIDE, "--system", folder, "--threads", threads]
            measure(f"  on {threads} threads", command, lines, Path(checkout))


if __name__ == "__main__":
    main()
