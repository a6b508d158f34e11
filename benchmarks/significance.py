"""The gain that three tuning runs of each system can detect, on a finished experiment's test set.

WORK_DIR must have three runs or more of two systems. They give the spread between runs, and the
standard error of a gain over sentences. Comparisons are then drawn from normal distributions.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from measure import show

from mtcore.metrics.significance import SIGNIFICANT, welch_test

RUNS = 3
COMPARISONS = 2000
CRITICAL_VALUE = 1.96


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work_dir", type=Path)
    parser.add_argument("--spreads", nargs="*", type=float, default=[0.15, 0.35], help="to try too")
    options = parser.parse_args()
    systems = json.loads((options.work_dir / "results.json").read_bytes())["systems"]
    measured = np.sqrt(np.mean([system["bleu"]["spread"] ** 2 for system in systems]))
    error = np.diff(systems[1]["bleu"]["gain_interval"])[0] / 2 / CRITICAL_VALUE
    show("measured", spread_between_runs=measured, error_over_sentences=error)
    random = np.random.default_rng(1)
    for spread in (measured, *options.spreads):
        rates = {}
        for gain in (0, 0.3, 0.5, 0.7, 1.0):
            baselines, runs = random.normal(0, spread, (2, COMPARISONS, RUNS))
            runs += random.normal(gain, error, (COMPARISONS, 1))
            by_sentences = (
                np.abs(runs.mean(axis=1) - baselines.mean(axis=1)) > CRITICAL_VALUE * error
            )
            by_runs = np.array(list(map(welch_test, baselines, runs))) < SIGNIFICANT
            rates[f"gain {gain}:"] = 100 * np.mean(by_sentences & by_runs)
        show(f"stars in %, spread {spread:.2f}", **rates)


if __name__ == "__main__":
    main()
