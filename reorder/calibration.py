"""Choose, on dev, how readily a reorderer swaps and how far it searches."""

from itertools import product

from mtcore.errors import log
from mtcore.kernels.arrays import Ragged
from reorder.lop.problem import Calibration, PairScores, Problems
from reorder.oracle import target_keys
from reorder.quality import Quality, quality_by_keys

_SWAP_BIASES = (0.0, 0.25, -0.25, 0.5, -0.5, 0.75, 1.0, -1.0, -2.0)
_COHESIONS = (0.0, 0.5, 1.0, 2.0)
_STEPS = (1, 3)
_FUZZY_SHARE = 0.5


def calibrate(scores: PairScores, links: Ragged) -> tuple[Calibration, Quality]:
    """The setting with the best sum of crossings removed and half the fuzzy score.

    The paper's scorer, whose scores are no probabilities, is left as the paper ran it.
    """
    settings = [Calibration()]
    if scores.is_log_odds:
        cohesions = _COHESIONS if len(scores.follow) else (0.0,)
        settings = [Calibration(*setting) for setting in product(_SWAP_BIASES, cohesions, _STEPS)]
    keys = target_keys(scores.lengths, links)
    trials = [
        (setting, quality_by_keys(Problems.of(scores, setting).solve(setting.steps), keys))
        for setting in settings
    ]
    helpful = [trial for trial in trials if trial[1].uncrossed > 0]
    if not helpful:
        log.warning(
            "REORDERING DOES NOT HELP: on dev, no setting removes more crossings than it adds. "
            "Expect no gain from this model. Try more data, better links or another scorer."
        )
        return max(trials, key=lambda trial: trial[1].uncrossed)
    return max(helpful, key=lambda trial: trial[1].uncrossed + _FUZZY_SHARE * trial[1].fuzzy)
