"""Stages that rescore n-best lists."""

from itertools import islice
from pathlib import Path

from mtcore.engine.engine_protocol import NBEST
from mtcore.formats.nbest import read_nbest, write_nbest
from mtcore.formats.weights import write_weights
from mtcore.io.writing import write_lines
from rescoring.nbest.ablation import steps_of, tune_steps
from rescoring.nbest.feature_table import Table, read_references
from rescoring.nbest.reranking import oracle
from rescoring.nbest.score_and_expand import read_batches, rescore
from rescoring.settings import Expansion, Reranking
from tasks.framework.shards import Sharded, Share
from tasks.framework.stage import File, Stage, Value
from tasks.word_model_stages import OUTPUT, Model, load_models


class Rescore(Sharded):
    """The lists with the models' scores. Those that read no more than a bag guide any expansion."""

    lists: File = Value()
    source: File | None = Value()
    models: tuple[Model, ...] = Value()
    expansion: Expansion | None = Value()

    uses_threads = uses_gpu = True

    def build_share(self, folder: Path, share: Share) -> None:
        files = self.lists.path, self.source.path if self.source else None
        batches, models = read_batches(*files), load_models(self.models)
        if share.shards > 1:
            own = share.of(sum(1 for _ in read_batches(*files)))
            batches = islice(batches, own.start, own.stop)
        guides = [model for model in models if model.traits.kind in ("ngram", "bag2seq")]
        lists = rescore(batches, models, self.expansion, guides, self.workspace.threads)
        write_nbest(folder / NBEST, lists)


class Rerank(Stage):
    """For each step k of the ablation, `weights.k` tuned on dev, and the test `output.k`."""

    dev: Rescore = Value()
    test: Rescore = Value()
    references: tuple[File, ...] = Value()
    kinds: tuple[str, ...] = Value()
    how: Reranking = Value()
    lowercase: bool = Value()
    tokenizer: str = Value()

    uses_threads = True

    @property
    def steps(self) -> list[str]:
        return [name for name, _ in steps_of(self.kinds, self.dev.expansion is not None)]

    def build(self, folder: Path) -> None:
        dev, test = (Table.of(read_nbest(one.folder / NBEST)) for one in (self.dev, self.test))
        paths = [reference.path for reference in self.references]
        scoring = read_references(paths, self.lowercase, self.tokenizer)
        judged = dev.candidates(scoring, self.how.metric, (self.dev.lists.path, paths[0]))
        steps = steps_of(self.kinds, self.dev.expansion is not None)
        tuned = tune_steps(dev, judged, steps, self.how, self.workspace.threads)
        for step, (later, weights) in enumerate(tuned):
            table = test.without(later)
            write_weights(folder / f"weights.{step}", weights)
            write_lines(
                folder / f"{OUTPUT}.{step}", (table.texts[k] for k in table.choose(weights))
            )


class Oracle(Stage):
    """The `OUTPUT` that the test references choose: a bound on rescoring, and never a system."""

    lists: Rescore = Value()
    references: tuple[File, ...] = Value()
    lowercase: bool = Value()
    tokenizer: str = Value()

    def build(self, folder: Path) -> None:
        table = Table.of(read_nbest(self.lists.folder / NBEST))
        paths = [reference.path for reference in self.references]
        scoring = read_references(paths, self.lowercase, self.tokenizer)
        chosen = oracle(table.candidates(scoring, "bleu", (self.lists.lists.path, paths[0])))
        write_lines(folder / OUTPUT, (table.texts[row] for row in chosen))
