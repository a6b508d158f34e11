"""The settings of `nbest expand` and `nbest tune`, and so the `rescore_` options of Luigi."""

from mtcore.settings import Settings, seed_setting, setting

MAX_BEAM = 4096
_BAG_HELP = "take the words of one hypothesis at a time, of the whole list, or both"


class Expansion(Settings):
    """How to find new hypotheses for each list."""

    top: int = setting(3, "hypotheses of each list to re-permute", low=0, high=100)
    beam: int = setting(5, "beam of the search", low=1, high=MAX_BEAM)
    max_shift: int = setting(6, "furthest move of a word or phrase; 0 for any", low=0)
    phrases: bool = setting(False, "move the phrases of the list's segmentation as units")
    lm_feature: str = setting("LM0", "the decoder's feature that an n-gram model updates")
    bag: str = setting("hypothesis", _BAG_HELP, choices=("hypothesis", "list", "both"))
    drafts: int = setting(0, "seq2seq translations whose words join the list bag", low=0, high=64)

    @property
    def repermutes(self) -> bool:
        return self.bag != "list"

    @property
    def uses_list_bag(self) -> bool:
        return self.bag != "hypothesis"

    @property
    def idle(self) -> dict[str, str]:
        if self.bag == "list":
            return dict.fromkeys(("top", "max_shift", "phrases", "lm_feature"), "with bag list")
        return {} if self.uses_list_bag else {"drafts": "unless bag is list or both"}


class Reranking(Settings):
    """How to tune the weights of n-best features."""

    metric: str = setting("bleu", "metric to choose by", choices=("bleu", "chrf", "ter"))
    # MERT seldom leaves a start that it has itself tuned on the same sentences.
    optimiser: str = setting("mira", "optimiser of the weights", choices=("mert", "mira"))
    samples: int = setting(24, "bootstrap samples to average; 0 for one run", low=0, high=1000)
    restarts: int = setting(20, "random starts of that one run of MERT", low=0, high=1000)
    feature: tuple[str, ...] = setting((), "tune only these features")
    mbr: bool = setting(False, "use minimum Bayes risk: the expected gain against the list")
    seed: int = seed_setting()

    @property
    def idle(self) -> dict[str, str]:
        is_one_mert = self.optimiser == "mert" and not self.samples
        return {} if is_one_mert else {"restarts": "unless optimiser is mert and samples is 0"}
