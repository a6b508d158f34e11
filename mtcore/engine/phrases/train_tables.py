"""Build the tables within a memory budget.

Occurrences spill to disk in buckets by target phrase, where pairs and target phrases are counted.
The pairs spill again by source phrase, where those are counted and the lines printed. Lines come
out grouped by source phrase, in the same order for any budget and any number of threads.
"""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from threading import Lock

import numpy as np
from isal import igzip

from mtcore.engine.engine_protocol import LARGE_CORPUS
from mtcore.engine.phrases import score_pairs
from mtcore.engine.phrases.binary_table import TRANSLATION_SCORES, BinaryTable, Rows
from mtcore.engine.phrases.count_pairs import PAIR, count_pairs
from mtcore.engine.phrases.extract_pairs import OCCURRENCE, AlignedCorpus, extract
from mtcore.engine.phrases.pruning import FEW_TRANSLATIONS, MANY_TRANSLATIONS, Pruning, number_sums
from mtcore.engine.phrases.score_pairs import COUNTS_OF_COUNTS, Side, format_tables
from mtcore.errors import LopsideError
from mtcore.io.binary_copy import save_copy
from mtcore.io.writing import staged
from mtcore.kernels.arrays import Array, Ragged, ranges
from mtcore.kernels.hashing import hash_rows, number
from mtcore.kernels.jit import kernel
from mtcore.kernels.quantisation import LEVELS, nearest_levels
from mtcore.kernels.threads import slices, thread_map
from mtcore.progress import progress
from mtcore.protection.numbers import spells_small_numbers
from mtcore.text.tokens import Sentence
from mtcore.text.vocabulary import encode

_WORKING_BYTES_PER_TOKEN = 4000  # about 4 pairs for each token, and the text that they become
_LARGEST_BUCKET = 1 << 26  # small buckets stay in cache
_SENTENCES_AT_ONCE = 2000
_PROBABILITIES = np.exp(LEVELS.astype(np.float64))
_TINY = 1e-300


class _Buckets:
    """Records on disk, partitioned by the top bits of one of their hashes."""

    def __init__(self, folder: Path, field: str, dtype: np.dtype, bits: int) -> None:
        self.paths = [folder / f"{field}.{bucket}" for bucket in range(1 << bits)]
        self._field = field
        self._dtype = dtype
        self._bits = bits
        self._lock = Lock()

    def add(self, records: Array) -> None:
        buckets = (records[self._field] >> (64 - self._bits)) + len(self.paths) // 2
        ordered, ends = _sort_by_bucket(records, buckets, len(self.paths))
        with self._lock:
            for path, part in zip(self.paths, np.split(ordered, ends[:-1]), strict=True):
                with path.open("ab") as file:
                    file.write(part.view(np.uint8).data)

    def pop(self, path: Path) -> Array:
        records = np.fromfile(path, self._dtype)
        path.unlink()
        return records


def train_tables(
    source: Sequence[Sentence],
    target: Sequence[Sentence],
    links: Ragged,
    phrase_table: Path,
    reordering_table: Path | None,
    memory_mb: int = 2048,
    threads: int = 1,
    prune: bool = False,
    most_translations: int | None = None,
) -> None:
    """Write the gzipped phrase table and, if it is named, the msd-bidirectional-fe table.

    With `prune` they are small and have coarse scores, and a binary copy lies beside the first.
    """
    if not len(links.values):
        raise LopsideError("The training corpus has no links, so no phrases. Check the alignment.")
    f, f_words = encode(source)
    e, e_words = encode(target)
    corpus = AlignedCorpus(f, e, links, hash_rows(f_words.spellings())[f.values])
    f_lexicon, e_lexicon = score_pairs.count_lexicons(corpus)
    f_side = Side(f.values, f_words.spellings(), f_lexicon)
    e_side = Side(e.values, e_words.spellings(), e_lexicon)
    bucket_bytes = min(_LARGEST_BUCKET, (memory_mb << 20) // (2 * threads + 1))
    bits = max(1, (len(e.values) * _WORKING_BYTES_PER_TOKEN // bucket_bytes).bit_length())
    tables = [path for path in (phrase_table, reordering_table) if path]
    pruning = None
    if prune:
        small_are_free = spells_small_numbers(source, target)
        is_large = len(e.values) >= LARGE_CORPUS
        pruning = Pruning(
            number_sums(f.values, f_words, small_are_free),
            number_sums(e.values, e_words, small_are_free),
            f.size if is_large else None,
            most_translations or (FEW_TRANSLATIONS if is_large else MANY_TRANSLATIONS),
        )
    parts = []
    with ExitStack() as stack:
        drafts = [stack.enter_context(staged(path)) for path in tables]
        files = [stack.enter_context(draft.open("wb")) for draft in drafts]
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=phrase_table.parent)))
        pairs, discounts = _count(corpus, folder, bits, threads)

        def score_bucket(path: Path) -> tuple[Rows | None, list[bytes]]:
            bucket, counts = _by_source(pairs.pop(path))
            if pruning:
                is_kept = pruning.candidates(bucket, counts)
                bucket, counts = bucket.compress(is_kept), counts[is_kept]
            scores = score_pairs.probabilities_of(bucket, counts, f_side, e_side, discounts)
            rows = None
            if pruning:
                best, rows = _best_rows(pruning, bucket, scores, e.values)
                bucket, counts, scores = bucket.take(best), counts[best], _PROBABILITIES[rows.codes]
            texts = format_tables(bucket, counts, scores, f_side, e_side, len(files) > 1)
            return rows, [igzip.compress(text.data, 1, mtime=0) for text in texts]

        paths = progress(pairs.paths, "Scoring phrases", len(pairs.paths))
        for rows, members in thread_map(score_bucket, paths, threads):
            parts += [rows] if rows else []
            for file, member in zip(files, members, strict=False):
                file.write(member)  # gzip members in a row are one gzip file
    if pruning:
        save_copy(BinaryTable.of(e_words.words, parts, LEVELS).as_file(), tables)


def _best_rows(
    pruning: Pruning, pairs: Array, probabilities: Array, corpus: Array
) -> tuple[Array, Rows]:
    """Which pairs are among their source's best, and those as entries of a binary table."""
    codes = nearest_levels(np.log(probabilities + _TINY))
    best = pruning.best_translations(pairs["source"], LEVELS[codes[:, :TRANSLATION_SCORES]])
    words = ranges(pairs["target_at"][best], pairs["target_length"][best])
    return best, Rows(pairs["source"][best], words.with_values(corpus[words.values]), codes[best])


def _count(corpus: AlignedCorpus, folder: Path, bits: int, threads: int) -> tuple[_Buckets, Array]:
    occurrences = _Buckets(folder, "target", OCCURRENCE, bits)
    pairs = _Buckets(folder, "source", PAIR, bits)

    def extract_run(run: slice) -> None:
        occurrences.add(extract(corpus, run.start, run.stop))

    def count_buckets(run: slice) -> Array:
        buckets = map(occurrences.pop, occurrences.paths[run])
        counted = np.concatenate(list(map(count_pairs, buckets)), dtype=PAIR)
        pairs.add(counted)
        return np.bincount(counted["count"], minlength=COUNTS_OF_COUNTS)[:COUNTS_OF_COUNTS]

    runs = slices(corpus.links.size, _SENTENCES_AT_ONCE)
    list(thread_map(extract_run, progress(runs, "Extracting phrases", len(runs)), threads))
    runs = slices(len(occurrences.paths), 4)
    counts = thread_map(count_buckets, progress(runs, "Counting phrases", len(runs)), threads)
    return pairs, score_pairs.good_turing(np.sum(list(counts), axis=0))


def _by_source(pairs: Array) -> tuple[Array, Array]:
    """The pairs in order, and the count of each one's source phrase."""
    pairs = pairs.take(np.lexsort((pairs["target"], pairs["source"])))
    phrase_of, _ = number(np.ascontiguousarray(pairs["source"]))
    return pairs, np.bincount(phrase_of, pairs["count"]).astype(np.int64)[phrase_of]


@kernel
def _sort_by_bucket(records: Array, buckets: Array, count: int) -> tuple[Array, Array]:
    """A counting sort: the records by bucket, and where each bucket ends."""
    ends = np.zeros(count + 1, np.int64)
    for bucket in buckets:
        ends[bucket + 1] += 1
    ends = np.cumsum(ends)[:-1]
    ordered = np.empty_like(records)
    for k in range(len(records)):
        ordered[ends[buckets[k]]] = records[k]
        ends[buckets[k]] += 1
    return ordered, ends
