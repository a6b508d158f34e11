"""The settings of the search for new hypotheses."""

from collections.abc import Sequence
from dataclasses import replace

from mtcore.settings import Settings, setting
from rescoring.search import MAX_BEAM

_DRAFTS = 32
_BAG_HELP = "take the words of one hypothesis at a time, of the whole list, or both"
_DRAFTS_HELP = f"seq2seq translations whose words join the list bag; {_DRAFTS} if a model can draft"


class Expansion(Settings):
    """How to find new hypotheses for each list."""

    top: int = setting(3, "hypotheses of each list to re-permute", low=0, high=100)
    beam: int = setting(5, "beam of the search for new hypotheses", low=1, high=MAX_BEAM)
    max_shift: int = setting(6, "furthest move of a word or phrase; 0 for any", low=0)
    phrases: bool = setting(False, "move the phrases of the list's segmentation as units")
    lm_feature: str = setting("LM0", "the decoder's feature that an n-gram model updates")
    bag: str = setting("both", _BAG_HELP, choices=("hypothesis", "list", "both"))
    drafts: int | None = setting(None, _DRAFTS_HELP, low=0, high=64)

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

    def for_models(self, can_draft: Sequence[bool]) -> "Expansion | None":
        """The part of this expansion that some models can do, with its number of drafts settled.

        `can_draft` has an item for each model. None means that no hypothesis would be added.
        """
        has_models = bool(can_draft)
        wanted = _DRAFTS if self.drafts is None else self.drafts
        settled = replace(self, drafts=wanted if self.uses_list_bag and any(can_draft) else 0)
        if self.repermutes and not (self.top and has_models):
            return replace(settled, bag="list") if self.uses_list_bag else None
        return settled
