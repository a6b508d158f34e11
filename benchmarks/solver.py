"""The gap between `solve` and the best known values of LOLIB and xLOLIB.

DATA has a folder for each set, and best_known.tsv with the columns set, instance and best_known.
"""

import argparse
import csv
from pathlib import Path
from statistics import mean

from measure import show

from reorder.lop.matrix_files import read_matrix
from reorder.lop.solver import solve

SECONDS = {"IO": 2, "MB": 2, "xLOLIB": 10}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=list(SECONDS), choices=SECONDS)
    options = parser.parse_args()
    with (options.data / "best_known.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    for name in options.sets:
        gaps = []
        for row in (row for row in rows if row["set"] == name):
            found = solve(read_matrix(options.data / name / row["instance"]), SECONDS[name])
            gaps.append(100 * (1 - found.value / float(row["best_known"])))
        label = f"{name}: {sum(gap <= 0 for gap in gaps)} of {len(gaps)} reached"
        show(
            label, seconds_each=SECONDS[name], mean_gap_in_hundredths_of_a_percent=100 * mean(gaps)
        )


if __name__ == "__main__":
    main()
