"""The settings of the choice from an n-best list."""

from mtcore.settings import Settings, seed_setting, setting


class Reranking(Settings):
    """How to tune the weights of n-best features."""

    metric: str = setting("bleu", "metric to choose by", choices=("bleu", "chrf", "ter"))
    # MERT seldom leaves a start that it has itself tuned on the same sentences.
    optimiser: str = setting("mira", "optimiser of the weights", choices=("mert", "mira"))
    samples: int = setting(24, "bootstrap samples to average; 0 for one run", low=0, high=1000)
    restarts: int = setting(20, "random starts of that one run of MERT", low=0, high=1000)
    feature: tuple[str, ...] = setting((), "tune only these features")
    mbr: bool = setting(True, "use minimum Bayes risk: the expected gain against the list")
    seed: int = seed_setting()

    @property
    def idle(self) -> dict[str, str]:
        is_one_mert = self.optimiser == "mert" and not self.samples
        return {} if is_one_mert else {"restarts": "unless optimiser is mert and samples is 0"}
