"""A bilingual lexicon, counted from links."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from mtcore.kernels.arrays import Ragged
from mtcore.kernels.threads import slices
from mtcore.text.compact_text import CompactText

_PAIRS_AT_ONCE = 100_000


class LinkCounts:
    """How often each two words are linked. Its memory follows the distinct pairs."""

    def __init__(self) -> None:
        self._counts = Counter[tuple[str, str]]()

    def add(self, source: CompactText, target: CompactText, links: Ragged) -> None:
        for part in slices(links.size, _PAIRS_AT_ONCE):
            own = links.take(np.arange(part.start, part.stop))
            rows = part.start + own.row_numbers()
            f, e = (
                side.rows.values[side.rows.offsets[rows] + places].astype(np.int64)
                for side, places in zip((source, target), own.values.T, strict=True)
            )
            keys, counts = np.unique(f << 32 | e, return_counts=True)
            for key, count in zip(keys.tolist(), counts.tolist(), strict=True):
                self._counts[source.words[key >> 32], target.words[key & 0xFFFFFFFF]] += count

    def lines(self) -> Iterator[str]:
        """Source, target, p(target | source), p(source | target) and count, with tabs between."""
        sources, targets = Counter[str](), Counter[str]()
        for (f, e), count in self._counts.items():
            sources[f] += count
            targets[e] += count
        for (f, e), count in sorted(self._counts.items(), key=lambda item: (item[0][0], -item[1])):
            yield f"{f}\t{e}\t{count / sources[f]:.4g}\t{count / targets[e]:.4g}\t{count}"
