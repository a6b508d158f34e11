"""What a neural word model learns from in each pass."""

import numpy as np

from mtcore.errors import log
from mtcore.kernels.arrays import Array
from mtcore.text.domains import relevance, resampled
from mtcore.training import tensors
from rescoring.models.neural.settings import FULL_BUDGET, NeuralSettings
from rescoring.models.trainer_protocol import TrainingText

_SMALL_TEXT = 500_000  # a text of fewer tokens gets no more passes than one of this size
_STEPS = 4000
_BATCH_TOKENS = (512, 4096)
_LEAST_UNEVEN = 0.3
"""Weights that are nearer to 1 than this, on average, show only the chance of dev's topics."""
_LAST_POWER = 2


def weights_toward(dev: TrainingText, text: TrainingText) -> Array | None:
    """Each sentence's `relevance`, if the text is large and is partly of another kind than dev."""
    if sum(map(len, text.sentences)) < 2 * _SMALL_TEXT:
        return None
    weights = relevance(text.sentences, dev.sentences)
    if np.abs(weights - 1).mean() < _LEAST_UNEVEN:
        return None
    log.info("Favouring the %.0f%% of the text that is most like dev", 100 * (weights > 1).mean())
    return weights


def plan_passes(
    written: Array, read: Array, trainer: NeuralSettings, weights: Array | None = None
) -> list[list[Array]]:
    """Batches, from the lengths of the sentences and their contexts.

    A small corpus gets more passes and smaller batches, so that it has enough steps. A lower
    budget takes fewer steps and not smaller ones, which would be slower for each token.
    The later half of the passes follow any `weights` ever more closely (van der Wees et al. 2017).
    """
    tokens = int(written.sum())
    passes, full_passes = (
        trainer.passes or max(budget // max(tokens, _SMALL_TEXT), trainer.fewest_passes(tokens))
        for budget in (trainer.budget, FULL_BUDGET)
    )
    size = int(np.clip(full_passes * tokens // _STEPS, *_BATCH_TOKENS))
    lengths = np.maximum(written, read * 3 // 4)
    random = np.random.default_rng(trainer.seed)
    excess = read - written  # alike in a batch, to spare padding

    def batches(done: float) -> list[Array]:
        rows = np.arange(len(written))
        if weights is not None and (power := _LAST_POWER * (2 * done - 1)) > 0:
            rows = resampled(weights**power, written, random)
        found = tensors.batches_by_length(lengths[rows], size, random, excess[rows])
        return [rows[batch] for batch in found]

    return [batches((number + 1) / passes) for number in range(passes)]
