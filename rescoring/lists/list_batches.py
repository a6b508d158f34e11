"""N-best lists in batches, beside their sources, and the models' scores for a batch."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from mtcore.formats.nbest import Features, NbestList
from mtcore.formats.nbest_files import LoneScore, read_nbest
from mtcore.formats.parallel_reader import ParallelReader
from mtcore.kernels.arrays import Array
from mtcore.kernels.threads import batched
from mtcore.progress import progress
from mtcore.protection.kept import Kept
from mtcore.text.tokens import Sentence, split_tokens
from rescoring.lists.raw_lists import prepared
from rescoring.wordmodel import Sources, WordModel
from third_party.preparation import NO_PREPARATIONS, Preparations

LISTS_AT_ONCE = 100


class Batch(NamedTuple):
    """Some n-best lists, and their source sentences if there are any."""

    lists: list[NbestList]
    sources: Sources
    matrices: Sequence[Array] | None = None
    """The reorderer's matrix for each source, if the hypotheses are to have `AGREEMENT`."""
    drafts: Sequence[list[Sentence]] | None = None
    """Each source's drafts, if they were made beforehand."""
    kept: Sequence[Kept] | None = None
    """What no translation of each source may lose or add, if the lists are Lopside's own."""

    def allows(self, row: int, tokens: Sentence) -> bool:
        return not self.kept or self.kept[row].is_in(tokens)

    def faithful(self) -> "Batch":
        """The batch with only the hypotheses that it allows. A list with none stays whole."""
        lists = enumerate(self.lists)
        found = [
            [e for e in entries if self.allows(k, e.tokens)] or entries for k, entries in lists
        ]
        return self._replace(lists=found)

    def sources_of(self, owners: Iterable[int]) -> Sources:
        return self.sources and [self.sources[owner] for owner in owners]

    def take(self, rows: Sequence[int]) -> "Batch":
        return Batch._make(column and [column[row] for row in rows] for column in self)

    @classmethod
    def join(cls, batches: Sequence["Batch"]) -> "Batch":
        columns = (
            [item for part in parts for item in part or ()] for parts in zip(*batches, strict=True)
        )
        return cls(next(columns, []), *(column or None for column in columns))


class ListFiles(NamedTuple):
    """Where some n-best lists are, with their sources. No `lists` means standard input."""

    lists: Path | None
    source: Path | None = None
    encoding: str = "utf-8"
    lone_score: LoneScore = None

    @classmethod
    def of(
        cls,
        lists: str | Path | None,
        source: str | Path | None,
        encoding: str = "utf-8",
        lone_score: LoneScore = None,
    ) -> "ListFiles":
        return cls(
            Path(lists) if lists else None, Path(source) if source else None, encoding, lone_score
        )

    def read(self) -> Iterator[NbestList]:
        return read_nbest(self.lists, self.encoding, self.lone_score)

    def batches(self, preparations: Preparations = NO_PREPARATIONS) -> Iterator[Batch]:
        """The lists in batches. A side with no preparation is taken as it is."""
        split = preparations.source.words if preparations.source else split_tokens
        source_file = ParallelReader(self.source, self.lists, self.encoding, split)
        for batch in batched(progress(self.read(), "Lists"), LISTS_AT_ONCE):
            sources = source_file.take(len(batch))
            if preparations.target:
                pairs = zip(batch, sources or [[]] * len(batch), strict=True)
                batch = [prepared(entries, preparations.target, words) for entries, words in pairs]
            yield Batch(batch, sources)
        source_file.finish()


def model_features(
    lists: Sequence[Sequence[Sentence]], sources: Sources, models: Mapping[str, WordModel]
) -> list[list[Features]]:
    """Each sentence's score by each named model. One that is twice in a list is scored once."""
    keys = [[(k, tuple(tokens)) for tokens in sentences] for k, sentences in enumerate(lists)]
    distinct = dict.fromkeys(chain.from_iterable(keys))
    texts = [list(t) for _, t in distinct]
    contexts = sources and [sources[k] for k, _ in distinct]
    scores = {name: model.score(texts, contexts).tolist() for name, model in models.items()}
    features = {key: {name: [scores[name][k]] for name in scores} for k, key in enumerate(distinct)}
    return [[features[key] for key in list_keys] for list_keys in keys]
