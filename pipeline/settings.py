"""The options of `FullExperiment`, for the command line and for `luigi.cfg`."""

import difflib
from typing import Any

import luigi

from mtcore.align.symmetrize import HEURISTICS
from mtcore.corpus import Cleaning
from mtcore.engine import Tuning
from mtcore.errors import LopsideError
from mtcore.text import MAX_TOKENS
from reorder.oracle import RULES
from reorder.reorderer import SCORERS
from reorder.scorer import Training
from rescoring.settings import Bag2seqTraining, Expansion
from tasks.translation import ENGINES
from third_party.aligners import ALIGNERS
from third_party.spelling import CASINGS

BASELINE = "original-msd"
SYSTEMS = (
    *(BASELINE, "original-distance", "reordered-distance", "reordered-msd"),
    *("lop-feature", "rescored"),
)


def _text(default: str, description: str) -> Any:
    return luigi.Parameter(default, description=description)


class _Choice(luigi.Parameter):
    """Checked by `Settings.check`, since Luigi answers a bad value with a traceback."""

    def __init__(self, default: str, choices: tuple[str, ...], description: str) -> None:
        super().__init__(default, description=f"{description}: {', '.join(choices)}")
        self.choices = choices

    def problem(self, value: str) -> str | None:
        return None if value in self.choices else f"Choose from {', '.join(self.choices)}."


class _Count(luigi.IntParameter):
    def __init__(self, default: int, low: int, high: int, description: str) -> None:
        super().__init__(default, description=description)
        self.low, self.high = low, high

    def parse(self, text: str) -> int | str:
        return int(text) if text.strip().removeprefix("-").isdecimal() else text

    def problem(self, value: int | str) -> str | None:
        fits = isinstance(value, int) and self.low <= value <= self.high
        return None if fits else f"Give a whole number from {self.low} to {self.high}."


_ANY = 2**31 - 1


class Settings(luigi.Task):
    # Corpus
    train = _text("", "prefix of the training files; with none, a synthetic demo runs")
    dev = _text("", "prefix of the tuning files; with none, they are held out of train")
    test = _text("", "prefix of the test files; with none, they are held out of train")
    source_lang = _text("de", "suffix and language of the source files")
    target_lang = _text("en", "suffix and language of the target files")
    train_sha256 = _text("", "checksum of a downloaded archive, or of both sides, by a comma")
    dev_sha256 = _text("", "as train_sha256")
    test_sha256 = _text("", "as train_sha256")
    encoding = _text("utf-8", "encoding of the corpus")
    tokenize = luigi.BoolParameter(description="the text is raw: tokenise it as Moses does")
    casing = _Choice("lower", CASINGS, "letter case for the engine")
    subwords = _Count(0, 0, _ANY, "SentencePiece pieces for each language; 0 for whole words")
    max_length = _Count(Cleaning.max_length, 1, MAX_TOKENS, "drop longer training pairs")
    max_pairs = _Count(Cleaning.max_pairs, 0, _ANY, "use only the first pairs; 0 for all")
    held_out = _Count(Cleaning.held_out, 1, _ANY, "size of a dev or test set drawn from train")
    # Alignment
    aligner = _Choice("eflomal", ALIGNERS, "word aligner")
    symmetrize = _Choice("grow-diag-final-and", HEURISTICS, "how to merge the two directions")
    links = _text("", "suffix of your own links, as in TRAIN.SUFFIX, in place of an aligner")
    # Reordering
    scorer = _Choice(Training.scorer, tuple(SCORERS), "pair scorer")
    scorer_passes = _Count(0, 0, 1000, "passes over the training text; 0 for the scorer's own")
    rule = _Choice(Training.rule, RULES, "the German′ that the paper scorer learns")
    tags = _text("", "suffix of your own source tags, as in TRAIN.de.SUFFIX")
    tagger = _text("", "a spaCy pipeline to tag the source with")
    encoder = _text(Training.encoder, "Hugging Face name or folder of the encoder scorer's model")
    encoder_layers = _Count(0, 0, 1000, "keep only the encoder's first layers; 0 for all")
    # Translation
    engine = _Choice("builtin", ENGINES, "translation engine")
    moses_root = _text("", "root of Moses, in place of MOSES_ROOT")
    systems = _text("", f"which to build, by commas; with none, all of {', '.join(SYSTEMS)}")
    lm_order = _Count(5, 2, 6, "order of the language model")
    distortion_limit = _Count(6, 0, 62, "longest jump of the decoder")
    pop_limit = _Count(400, 1, 100_000, "hypotheses scored for each stack")
    optimiser = _Choice(Tuning.optimiser, ("mert", "mira"), "optimiser of the decoder's weights")
    tuning_iterations = _Count(Tuning.iterations, 1, 100, "most rounds of tuning")
    nbest = _Count(Tuning.nbest, 1, 10_000, "size of the n-best lists in tuning")
    seeds = _Count(1, 1, 100, "tuning runs of each system; use 3 for a figure that you publish")
    seed = _Count(1, 0, _ANY - 100, "seed of the aligner, the models and the first tuning run")
    # Rescoring
    rescore_nbest = _Count(100, 1, 10_000, "size of the lists that are rescored")
    rescore_top = _Count(Expansion.top, 0, 100, "hypotheses of each list to re-permute")
    rescore_beam = _Count(Expansion.beam, 1, 512, "beam of the re-permutation")
    rescore_max_shift = _Count(Expansion.max_shift, 1, MAX_TOKENS, "furthest move of a word")
    bag2seq_width = _Count(Bag2seqTraining.width, 8, 4096, "width of bag2seq, a multiple of 4")
    bag2seq_passes = _Count(Bag2seqTraining.passes, 1, 1000, "passes over the target text")
    # Scoring and resources
    bleu_tokenizer = _text("13a", "sacrebleu's tokeniser for BLEU")
    trials = _Count(10_000, 1, 1_000_000, "trials of the permutation test")
    work_dir = _text("work", "where everything is written")
    threads = _Count(0, 0, 4096, "threads of each stage; 0 for one on each core")
    memory_mb = _Count(2048, 16, _ANY, "memory for building the tables, beyond the corpus")

    @property
    def system_names(self) -> list[str]:
        """The baseline, and then the other systems that were asked for."""
        can_use_matrix = self.engine == "builtin" and not self.subwords
        possible = [name for name in SYSTEMS if name != "lop-feature" or can_use_matrix]
        asked = self.systems.replace(",", " ").split() or possible
        if impossible := [name for name in asked if name not in possible]:
            raise LopsideError(
                f"Cannot build the system {impossible[0]!r}. Choose from {', '.join(possible)}."
            )
        return [name for name in possible if name in (BASELINE, *asked)]

    def check(self) -> None:
        parameters = dict(self.get_params())
        for name, parameter in parameters.items():
            value = getattr(self, name)
            if isinstance(parameter, _Choice | _Count) and (problem := parameter.problem(value)):
                raise LopsideError(f"{name} is {value!r}. {problem}")
        config, section = luigi.configuration.get_config(), self.get_task_family()
        for option in config.options(section) if config.has_section(section) else ():
            if option.replace("-", "_") not in parameters and option not in config.defaults():
                nearest = difflib.get_close_matches(option, parameters, 1, cutoff=0)[0]
                raise LopsideError(f"[{section}] has no option {option!r}. Did you mean {nearest}?")
        if self.bag2seq_width % 4:
            raise LopsideError(f"bag2seq_width is {self.bag2seq_width}. Give a multiple of 4.")
        if (self.dev or self.test) and not self.train:
            raise LopsideError("There is a dev or test set but no training set. Give --train.")
