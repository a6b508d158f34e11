"""The options of `FullExperiment`, for the command line and for `luigi.cfg`."""

import luigi

from mtcore.align.symmetrize import HEURISTICS
from mtcore.engine.engine_protocol import Tuning
from mtcore.errors import LopsideError
from mtcore.text.corpus import Cleaning
from mtcore.text.tokens import MAX_TOKENS
from pipeline.experiments.shared_rescoring import RescoringOptions
from reorder.oracle import RULES
from reorder.reorderer import SCORERS
from reorder.scorers.scorer_protocol import Training
from tasks.framework.luigi_options import ANY, Choice, Count, text
from tasks.translation_stages import ENGINES
from third_party.aligners.aligner_table import ALIGNERS
from third_party.preprocessor import CASINGS

BASELINE = "original-msd"
SYSTEMS = (
    *(BASELINE, "original-distance", "reordered-distance", "reordered-msd"),
    *("lop-feature", "rescored"),
)


class Settings(RescoringOptions):
    # Corpus
    train = text("", "prefix of the training files; with none, a synthetic demo runs")
    dev = text("", "prefix of the tuning files; with none, they are held out of train")
    test = text("", "prefix of the test files; with none, they are held out of train")
    source_lang = text("de", "suffix and language of the source files")
    target_lang = text("en", "suffix and language of the target files")
    train_sha256 = text("", "checksum of a downloaded archive, or of both sides, by a comma")
    dev_sha256 = text("", "as train_sha256")
    test_sha256 = text("", "as train_sha256")
    tokenize = luigi.BoolParameter(description="the text is raw: tokenise it as Moses does")
    casing = Choice("lower", CASINGS, "letter case for the engine")
    subwords = Count(0, 0, ANY, "SentencePiece pieces for each language; 0 for whole words")
    max_length = Count(Cleaning.max_length, 1, MAX_TOKENS, "drop longer training pairs")
    max_pairs = Count(Cleaning.max_pairs, 0, ANY, "use only the first pairs; 0 for all")
    held_out = Count(Cleaning.held_out, 1, ANY, "size of a dev or test set drawn from train")
    # Alignment
    aligner = Choice("eflomal", ALIGNERS, "word aligner")
    symmetrize = Choice("grow-diag-final-and", HEURISTICS, "how to merge the two directions")
    links = text("", "suffix of your own links, as in TRAIN.SUFFIX, in place of an aligner")
    # Reordering
    scorer = Choice(Training.scorer, tuple(SCORERS), "pair scorer")
    scorer_passes = Count(0, 0, 1000, "passes over the training text; 0 for the scorer's own")
    rule = Choice(Training.rule, RULES, "the German′ that the paper scorer learns")
    tags = text("", "suffix of your own source tags, as in TRAIN.de.SUFFIX")
    tagger = text("", "a spaCy pipeline to tag the source with")
    encoder = text(Training.encoder, "Hugging Face name or folder of the encoder scorer's model")
    encoder_layers = Count(0, 0, 1000, "keep only the encoder's first layers; 0 for all")
    mixed_shards = Count(1, 1, 32, "parts of the corpus that the linear scorer learns from at once")
    # Translation
    engine = Choice("builtin", ENGINES, "translation engine")
    moses_root = text("", "root of Moses, in place of MOSES_ROOT")
    systems = text("", f"which to build, by commas; with none, all of {', '.join(SYSTEMS)}")
    lm_order = Count(5, 2, 6, "order of the language model")
    distortion_limit = Count(6, 0, 62, "longest jump of the decoder")
    pop_limit = Count(400, 1, 100_000, "hypotheses scored for each stack")
    optimiser = Choice(Tuning.optimiser, ("mert", "mira"), "optimiser of the decoder's weights")
    tuning_iterations = Count(Tuning.iterations, 1, 100, "most rounds of tuning")
    nbest = Count(Tuning.nbest, 1, 10_000, "size of the n-best lists in tuning")
    seeds = Count(1, 1, 100, "tuning runs of each system; use 3 for a figure that you publish")
    # Rescoring and scoring
    rescore_nbest = Count(100, 1, 10_000, "size of the lists that are rescored")
    bleu_tokenizer = text("13a", "sacrebleu's tokeniser for BLEU")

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
        super().check()
        if (self.dev or self.test) and not self.train:
            raise LopsideError("There is a dev or test set but no training set. Give --train.")
