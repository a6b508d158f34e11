"""How soon an exported system answers, and whether it gives the lines that its report scored.

WORK_DIR is a finished FullExperiment, and SOURCE its test set's source. Times are by the clock.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

from measure import show

from mtcore.io.reading import read_lines

LOPSIDE = [sys.executable, "-m", "pipeline"]


def waits(command: list[object], lines: list[str]) -> list[float]:
    """The seconds until each line's answer, the first of them from the start of the program."""
    times = [time.monotonic()]
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
    with subprocess.Popen(command, **pipes) as process:
        for line in lines:
            print(line, file=process.stdin, flush=True)
            process.stdout.readline()
            times.append(time.monotonic())
    return [end - start for start, end in pairwise(times)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work_dir", type=Path)
    parser.add_argument("source", type=Path)
    parser.add_argument("systems", nargs="+")
    parser.add_argument("--lines", type=int, help="translate only the first lines")
    options = parser.parse_args()
    rows = json.loads((options.work_dir / "results.json").read_bytes())["systems"]
    lines = read_lines(options.source)[: options.lines]
    for row in (row for row in rows if row["name"] in options.systems):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "system")
            export = [*LOPSIDE, "export", options.work_dir, "--system", row["name"], "-o", folder]
            subprocess.run(export, check=True)
            size = sum(file.stat().st_size for file in folder.rglob("*"))
            translate = [*LOPSIDE, "translate", "--system", folder, "--threads", "1"]
            start = time.monotonic()
            text = "".join(f"{line}\n" for line in lines)
            output = subprocess.check_output(translate, input=text, encoding="utf-8").split("\n")
            speed = len(lines) / (time.monotonic() - start)
            first, *later = waits(translate, lines[:21])
        scored = read_lines(options.work_dir / row["translations"][0])
        changed = sum(new != old for new, old in zip(output[:-1], scored, strict=False))
        show(row["name"], megabytes=size / 2**20, first_line=first, each_later_line=median(later))
        show("  a whole file", lines_a_second=speed, lines_that_differ=changed)


if __name__ == "__main__":
    main()
