"""The options that several experiments have."""

from pathlib import Path

from mtcore.kernels.threads import default_threads
from mtcore.settings import Settings, setting
from rescoring.expansion.settings import Expansion
from rescoring.models.model_table import WORD_MODELS
from rescoring.selection.settings import Reranking
from tasks.framework.options import Group
from tasks.framework.work_directory import Workspace

_NEURAL_KINDS = tuple(kind for kind in WORD_MODELS.names if not WORD_MODELS[kind].is_decoder_lm)


class Running(Settings):
    """Where an experiment runs, and with what resources."""

    work_dir: str = setting("work", "where everything is written")
    encoding: str = setting("utf-8", "encoding of the input files")
    seed: int = setting(1, "seed of all that is random", high=2**31 - 1)
    trials: int = setting(10_000, "trials of the permutation test", low=1, high=1_000_000)
    threads: int = setting(0, "threads of a stage; 0 for half the cores, up to 8", high=4096)
    shards: int = setting(1, "tasks for each stage that works line by line", low=1, high=10_000)
    memory_mb: int = setting(2048, "memory that a stage claims if it holds the corpus", low=16)

    @property
    def workspace(self) -> Workspace:
        folder = Path(self.work_dir).expanduser().resolve()
        return Workspace(folder, self.threads or default_threads(), self.memory_mb, self.shards)


class RescoringRuns(Settings):
    """Which neural word models to train, on what further text, and how often to tune."""

    rescore_models: tuple[str, ...] = setting(
        ("bag2seq", "rnnlm", "seq2seq"),
        "models to train, separated by commas",
        choices=_NEURAL_KINDS,
    )
    rescore_ensemble: int = setting(1, "seq2seq models, each from its own seed", low=1, high=16)
    monolingual: tuple[str, ...] = setting(
        (), "files of target text with no translation, separated by commas"
    )
    seeds: int = setting(
        1, "tuning runs of each system; use 3 to publish a figure", low=1, high=100
    )

    @property
    def kinds(self) -> list[str]:
        """The models' kinds, in the order of the ablation."""
        return [kind for kind in WORD_MODELS.names if kind in self.rescore_models]


RUNNING = Group("Running", Running)
RESCORING_RUNS = Group("Rescoring", RescoringRuns)
EXPANSION = Group("Rescoring", Expansion, "rescore_")
RERANKING = Group("Rescoring", Reranking, "rescore_")
WORD_MODEL = Group("The word models", WORD_MODELS, "model_", {"kind": None, "loose": None})
