"""Find the files that the options of `FullExperiment` name, so that planning reads none."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from mtcore.errors import LopsideError
from mtcore.formats.bitext import Languages
from mtcore.io.download import is_url
from mtcore.io.locations import Location, SplitFiles
from pipeline.experiments.corpus_languages import DEMO_LANGUAGES, corpus_languages
from pipeline.experiments.demo_corpus import write_demo
from pipeline.experiments.full.options import Corpus, Linking
from pipeline.experiments.shared_options import RescoringRuns, Running
from tasks.framework.options import Options
from tasks.stages.corpus import SPLITS


class CorpusFiles(NamedTuple):
    """The user's files. A split with none is held out of train."""

    languages: Languages
    splits: tuple[SplitFiles | None, ...]  # train, dev and test
    gold: SplitFiles | None = None
    monolingual: tuple[Location, ...] = ()
    dictionary: SplitFiles | None = None


def find_files(options: Options) -> CorpusFiles:
    """The files of each split. With no training set, those of the demo, which this writes."""
    corpus: Corpus = options.settings(Corpus)
    linking: Linking = options.settings(Linking)
    running: Running = options.settings(Running)
    if (corpus.dev or corpus.test) and not corpus.train:
        raise LopsideError("There is a dev or test set but no training set. Give --train.")
    languages = _languages(corpus, running.encoding)

    def find(prefix: str, links: str, checksum: str = "") -> SplitFiles | None:
        if not prefix:
            return None
        files = SplitFiles.find(prefix, languages, links, corpus.tags, checksum)
        return replace(files, one_based=linking.one_based) if files.links else files

    prefixes = [corpus.train, corpus.dev, corpus.test]
    if not corpus.train:
        prefixes = [str(write_demo(running.workspace.folder) / split) for split in SPLITS]
    links = linking.links, _dev_links(corpus.dev, linking.links), ""
    checksums = corpus.train_sha256, corpus.dev_sha256, corpus.test_sha256
    splits = tuple(map(find, prefixes, links, checksums))
    names = options.settings(RescoringRuns).monolingual
    monolingual = tuple(Location.of_file(Path(name).expanduser()) for name in names)
    dictionary = SplitFiles.find(corpus.dictionary, languages) if corpus.dictionary else None
    return CorpusFiles(languages, splits, find(linking.gold, "links"), monolingual, dictionary)


def _languages(corpus: Corpus, encoding: str) -> Languages:
    given = corpus.source_lang or None, corpus.target_lang or None
    if corpus.train:
        return corpus_languages(corpus.train, given, encoding)
    if any(code not in (None, demo) for code, demo in zip(given, DEMO_LANGUAGES, strict=True)):
        raise LopsideError("The demo is German-English. Give your corpus with --train.")
    return DEMO_LANGUAGES


def _dev_links(prefix: str, suffix: str) -> str:
    """The suffix of the user's links, if dev has some too."""
    with suppress(LopsideError):
        if not is_url(prefix) and Location.beside(prefix, suffix):
            return suffix
    return ""
