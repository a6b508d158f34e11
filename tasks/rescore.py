"""Stages that rescore n-best lists. They import torch only as they run, after any fork."""

from pathlib import Path

from mtcore.engine import NBEST
from mtcore.nbest import read_nbest, write_nbest
from mtcore.ngram.arpa import load_arpa
from mtcore.progress import progress
from mtcore.system import format_weights
from mtcore.text import read_sentences, write_sentences
from mtcore.writing import write_lines
from rescoring.features import MOVED, MOVED_START, add_score, expand
from rescoring.ngram import NgramWordModel
from rescoring.rerank import rerank, tune_weights
from rescoring.settings import Bag2seqTraining, Expansion
from tasks.stage import Stage, Value
from tasks.text import Spell
from tasks.translation import OUTPUT, Decode

_BAG2SEQ, _NGRAM = "Bag2seq0", "Ngram0"


class TrainBag2seq(Stage):
    text: Spell = Value()
    training: Bag2seqTraining = Value()

    def build(self, folder: Path) -> None:
        from rescoring.bag2seq import Bag2seq

        Bag2seq.train(read_sentences(self.text.folder / "train"), self.training).save(
            folder / "model"
        )


class Rescore(Stage):
    """The lists with re-permutations and the word-ordering models' scores added."""

    lists: Decode = Value()
    model: TrainBag2seq = Value()
    expansion: Expansion = Value()

    def build(self, folder: Path) -> None:
        from rescoring.bag2seq import Bag2seq

        bag2seq = Bag2seq.load(self.model.folder / "model")
        ngram = NgramWordModel(load_arpa(self.lists.system.language_model.path))
        given = progress(read_nbest(self.lists.folder / NBEST), "Rescoring lists")
        lists = expand(given, ngram, [bag2seq], self.expansion)
        write_nbest(folder / NBEST, add_score(add_score(lists, _NGRAM, ngram), _BAG2SEQ, bag2seq))


class Rerank(Stage):
    """The `weights` tuned on dev, and the test `OUTPUT` that they choose."""

    dev: Rescore = Value()
    test: Rescore = Value()

    def build(self, folder: Path) -> None:
        system = self.dev.lists.system
        lists = list(read_nbest(self.dev.folder / NBEST))
        reference = read_sentences(system.tables.target.folder / "dev")
        start = {_BAG2SEQ: (0.0,), _NGRAM: (0.0,), MOVED: MOVED_START}
        weights = tune_weights(lists, reference, start, system.tuning.seed)
        write_lines(folder / "weights", format_weights(weights))
        write_sentences(folder / OUTPUT, rerank(read_nbest(self.test.folder / NBEST), weights))
