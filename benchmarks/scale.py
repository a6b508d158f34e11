"""Time and peak memory of aligning, training, applying and table building as a corpus grows.

The larger corpus is copies of the given one. Each copy respells half of the less common words in
its own way, so that the vocabulary and the tables grow too.
"""

import argparse
import sys
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from measure import run_measured, show

from mtcore.io.reading import read_batches
from mtcore.io.writing import write_batches

COMMON_WORDS = 500
BUILD_TABLES = """
from pathlib import Path
from mtcore.engine.builtin_engine import BuiltinEngine
from mtcore.engine.engine_protocol import AlignedFiles
from mtcore.variants import Job
BuiltinEngine().train_tables(AlignedFiles(*map(Path, ["f", "e", "links"])), True, Job(Path()))
"""


def copies(path: Path, count: int, most_lines: int) -> Iterator[list[str]]:
    """In batches: a child's peak memory starts at that of this process, which must stay small."""

    def batches() -> Iterator[list[list[str]]]:
        left = most_lines
        for lines in read_batches(path):
            yield [line.split() for line in lines[: max(left, 0)]]
            left -= len(lines)

    counts = Counter(word for batch in batches() for words in batch for word in words)
    rare = [word for word, _ in counts.most_common()[COMMON_WORDS:]]
    for copy in range(count):
        marked = {word: chr(ord("a") + copy) * 2 + word for word in rare if copy}
        marked = {old: new for old, new in marked.items() if zlib.adler32(new[1:].encode()) % 2}
        for batch in batches():
            yield [" ".join([marked.get(word, word) for word in words]) for words in batch]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sides", nargs=2, type=Path)
    parser.add_argument("--copies", type=int, default=10)
    parser.add_argument("--aligner", default="hmm")
    parser.add_argument("--only-align", action="store_true")
    options = parser.parse_args()
    lopside = {
        "align": f"align f e --aligner {options.aligner} --threads 1 -o links",
        "train": "train f e --links links -o model",
        "apply": "apply model -i f -o reordered",
    }
    steps = {name: ["-m", "pipeline", *line.split()] for name, line in lopside.items()}
    steps["tables"] = ["-c", BUILD_TABLES]
    if options.only_align:
        steps = {"align": steps["align"]}
    for count, lines in ((1, 300), (1, sys.maxsize), (options.copies, sys.maxsize)):
        with tempfile.TemporaryDirectory() as work:
            for name, path in zip("fe", options.sides, strict=True):
                write_batches(Path(work, name), copies(path, count, lines))
            for name, arguments in steps.items():
                seconds, gigabytes = run_measured([sys.executable, *arguments], Path(work))
                if lines == sys.maxsize:  # the short first round only compiles the kernels
                    show(f"{name}, {count} copies", seconds=seconds, gigabytes=gigabytes)
            for table in Path(work).glob("phrase-table.gz"):
                show("phrase table", megabytes=table.stat().st_size / 2**20)


if __name__ == "__main__":
    main()
