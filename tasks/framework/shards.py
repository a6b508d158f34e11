"""Stages that work line by line, and so can be split among workers with no change of result."""

import shutil
from abc import abstractmethod
from pathlib import Path
from typing import NamedTuple

from mtcore.io.locations import Location
from tasks.framework.stage import Stage, Value
from tasks.framework.work_directory import RECORD


class Share(NamedTuple):
    """The part of a stage's work that one shard does."""

    number: int
    shards: int

    def of(self, size: int, grain: int = 1) -> range:
        """This shard's rows. Cuts fall on multiples of `grain`, so that batches stay the same."""
        grains = -(-size // grain)
        start, end = (grain * (grains * k // self.shards) for k in (self.number, self.number + 1))
        return range(min(start, size), min(end, size))


class Sharded(Stage):
    """A stage whose files are the concatenations of its shards' files."""

    @abstractmethod
    def build_share(self, folder: Path, share: Share) -> None:
        """Write the files for one share of the lines into an empty folder."""

    @property
    def shards(self) -> list[Stage]:
        count = self.workspace.shards
        return [Shard(self.workspace, self, Share(k, count)) for k in range(count * (count > 1))]

    def requires(self) -> list[Stage]:
        return self.shards or super().requires()

    def build(self, folder: Path) -> None:
        if not self.shards:
            self.build_share(folder, Share(0, 1))
        for path in (path for shard in self.shards for path in shard.folder.iterdir()):
            if path.name != RECORD:
                with path.open("rb") as part, (folder / path.name).open("ab") as whole:
                    shutil.copyfileobj(part, whole)

    def _total(self, cost: dict[str, float]) -> dict[str, float]:
        costs = [cost, *(shard.cost for shard in self.shards)]
        seconds = round(sum(part["seconds"] for part in costs), 1)
        return {"seconds": seconds, "megabytes": max(part["megabytes"] for part in costs)}


class Shard(Stage):
    whole: Sharded = Value()
    share: Share = Value()

    def requires(self) -> list[Stage]:
        return self.whole.ancestry[:-1]

    @property
    def locations(self) -> list[Location]:
        return self.whole.locations

    def process_resources(self) -> dict[str, int]:
        return self.whole.process_resources()

    def build(self, folder: Path) -> None:
        self.whole.build_share(folder, self.share)
