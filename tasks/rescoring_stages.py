"""Stages that rescore n-best lists."""

import math
from itertools import islice
from pathlib import Path

from mtcore.engine.engine_protocol import NBEST
from mtcore.formats.nbest import read_nbest, write_nbest
from mtcore.formats.weights import write_weights
from mtcore.io.reading import count_lines
from mtcore.io.writing import write_lines
from mtcore.progress import progress
from rescoring.models.model_table import trainer_of
from rescoring.nbest.ablation import Step, steps_of, tune_steps
from rescoring.nbest.feature_matrix import Table, read_references
from rescoring.nbest.nbest_settings import Expansion, Reranking
from rescoring.nbest.reranking import oracle
from rescoring.nbest.score_and_expand import LISTS_AT_ONCE, read_list_batches, rescore
from tasks.framework.shards import Sharded, Share
from tasks.framework.stage import File, Stage, Value
from tasks.word_model_stages import OUTPUT, Model, load_models


class Rescore(Sharded):
    """The lists with the models' scores. Some kinds of model also guide any expansion."""

    lists: File = Value()
    source: File | None = Value()
    models: tuple[Model, ...] = Value()
    expansion: Expansion | None = Value()

    uses_threads = uses_gpu = True

    def build_share(self, folder: Path, share: Share) -> None:
        files = self.lists.path, self.source.path if self.source else None
        batches, models = read_list_batches(*files), load_models(self.models)
        if share.shards > 1:
            part = share.of(sum(1 for _ in read_list_batches(*files)))
            batches = progress(islice(batches, part.start, part.stop), "Rescoring", len(part))
        elif self.source:
            count = math.ceil(count_lines(self.source.path) / LISTS_AT_ONCE)
            batches = progress(batches, "Rescoring", count)
        guides = [model for model in models if trainer_of(model.traits.kind).guides_expansion]
        lists = rescore(batches, models, self.expansion, guides, self.workspace.threads)
        write_nbest(folder / NBEST, lists)


class Rerank(Stage):
    """For each step k of the ablation, `weights.k` tuned on dev, and the test `output.k`."""

    dev: Rescore = Value()
    test: Rescore = Value()
    references: tuple[File, ...] = Value()
    kinds: tuple[str, ...] = Value()
    reranking: Reranking = Value()
    lowercase: bool = Value(default=False)
    tokenizer: str = Value(default="none")

    uses_threads = True

    @property
    def steps(self) -> list[Step]:
        return steps_of(self.kinds, self.dev.expansion is not None)

    def build(self, folder: Path) -> None:
        dev, test = (Table.of(read_nbest(side.folder / NBEST)) for side in (self.dev, self.test))
        paths = [reference.path for reference in self.references]
        scoring = read_references(paths, self.lowercase, self.tokenizer)
        candidates = dev.candidates(scoring, self.reranking.metric, (self.dev.lists.path, paths[0]))
        tuned = tune_steps(dev, candidates, self.steps, self.reranking, self.workspace.threads)
        for step, (later, weights) in enumerate(tuned):
            table = test.without(later)
            write_weights(folder / f"weights.{step}", weights)
            chosen = table.choose(weights)
            write_lines(folder / f"{OUTPUT}.{step}", (table.texts[row] for row in chosen))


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
