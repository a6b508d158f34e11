"""Every pair scorer, by the name that `--scorer` takes and that its model files carry."""

from mtcore.variants import Variants
from reorder.scorers.scorer_protocol import ScorerTrainer

_PATHS = {
    "linear": "reorder.scorers.linear:LinearTrainer",
    "paper": "reorder.scorers.paper:PaperTrainer",
    "lstm": "reorder.scorers.lstm:LstmTrainer",
    "encoder": "reorder.scorers.encoder:EncoderTrainer",
}
SCORERS = Variants[ScorerTrainer]("scorer", "pair scorer", _PATHS)
