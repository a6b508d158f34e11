"""The options of `FullExperiment`, in the groups under which `lopside init` lists them."""

from mtcore.engine.engine_protocol import Tuning
from mtcore.settings import Settings, setting
from mtcore.text.corpus import Cleaning
from pipeline.experiments import shared_options as shared
from pipeline.experiments.full.systems import SYSTEMS, USUAL_POOL
from reorder.scorers.scorer_table import SCORERS
from tasks.framework.options import Group
from third_party.aligners.aligner_table import ALIGNERS
from third_party.engines.engine_table import ENGINES
from third_party.preparation import CASINGS

COMMON = (
    *("train", "dev", "test", "source_lang", "target_lang", "work_dir"),
    *("systems", "seeds", "monolingual", "dictionary", "final_training"),
    *("aligner", "scorer", "engine"),
)
"""The options that most people need."""


class Corpus(Settings):
    """Where the text is, and how it is prepared."""

    train: str = setting("", "prefix of the training files; with none, a synthetic demo runs")
    dev: str = setting("", "prefix of the tuning files; with none, they are held out of train")
    test: str = setting("", "prefix of the test files; with none, they are held out of train")
    source_lang: str = setting("", "suffix and language of the source files, unless they show it")
    target_lang: str = setting("", "suffix and language of the target files, unless they show it")
    train_sha256: str = setting(
        "", "checksum of an archive, or of the two sides with a comma between"
    )
    dev_sha256: str = setting("", "as train_sha256")
    test_sha256: str = setting("", "as train_sha256")
    tokenize: bool | None = setting(None, "the text is raw, and is to be tokenised", auto=True)
    casing: str = setting("true", "letter case for the engine", choices=CASINGS)
    subwords: int | None = setting(
        None, "SentencePiece pieces that both languages share; 0 for whole words", auto=True
    )
    dictionary: str = setting(
        "", "a word list in any corpus format, which joins the training pairs"
    )
    little_data: bool | None = setting(
        None, "use the methods for a corpus that lacks many of dev's words", auto=True
    )
    respell: bool = setting(True, "with little data, rewrite the training text in dev's spelling")
    tags: str = setting("", "suffix of your own source tags, as in TRAIN.de.SUFFIX")


class Linking(Settings):
    """Which word links the tables and the reorderer learn from, and are measured by."""

    links: str = setting("", "suffix of your own links, as in TRAIN.SUFFIX, in place of an aligner")
    move_links: bool = setting(False, "move the links with the words, in place of aligning again")
    label_aligner: str = setting(
        "", "aligner that teaches the reorderer, if not that of the tables", choices=ALIGNERS.names
    )
    label_pairs: int = setting(0, "training pairs that teach the reorderer; 0 for all")
    gold: str = setting(
        "", "prefix of some pairs with people's links, in GOLD.links, to measure by"
    )
    one_based: bool | None = setting(None, "your links, and those of gold, count from 1", auto=True)


class Translation(Settings):
    """Which systems to build, and how they decode and are scored."""

    systems: str = setting(
        "", f"which to build, separated by commas: {', '.join(system.name for system in SYSTEMS)}"
    )
    metric: str = setting(
        "auto", "metric to tune for and choose by", choices=("auto", "bleu", "chrf")
    )
    final_training: bool | None = setting(
        None, "train the best system once more, on train and dev together", auto=True
    )
    lm_order: int = setting(5, "order of the language model", low=2, high=6)
    distortion_limit: int = setting(6, "longest jump of the decoder", high=62)
    pop_limit: int | None = setting(
        None, "hypotheses scored for each stack", low=1, high=100_000, auto=True
    )
    source_orders: int = setting(1, "orders of each sentence to translate", low=1, high=100)
    rescore_nbest: int = setting(48, "hypotheses to rescore, from all the pool", low=1, high=10_000)
    rescore_pool: tuple[str, ...] = setting(
        USUAL_POOL, "other systems whose lists `rescored` draws on, separated by commas"
    )
    rescore_lop: bool = setting(
        False, "score each hypothesis' order of the source by the reorderer"
    )
    bleu_tokenizer: str = setting(
        "", "sacrebleu's tokeniser for BLEU; by default the target language's"
    )


_OPTIMISER = {
    "default": None,
    "help": "optimiser of the decoder's weights, if not the engine's own",
}
_RESCORE_METRIC = {"default": None, "help": "metric of rescoring, if not `metric`"}
_PRESET = {
    "default": None,
    "help": "sizes of the word models, if not quick or, with little data, small",
}
_MODELS = {"default": ("bag2seq", "seq2seq")}  # beside seq2seq, rnnlm adds nothing

GROUPS = (
    shared.RUNNING,
    Group("The corpus", Corpus),
    Group("The corpus", Cleaning),
    Group("Word links", Linking),
    Group("Word links", ALIGNERS),
    Group("The reorderer", SCORERS),
    Group("Translation", Translation),
    Group("Translation", ENGINES),
    Group("Tuning", Tuning, changes={"optimiser": _OPTIMISER, "metric": None}),
    shared.RESCORING_RUNS._replace(changes={"rescore_models": _MODELS}),
    shared.EXPANSION,
    shared.RERANKING._replace(changes={"metric": _RESCORE_METRIC}),
    shared.WORD_MODEL._replace(changes={**shared.WORD_MODEL.changes, "preset": _PRESET}),
)
