import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mtcore.align.aligner import align
from mtcore.align.diagonal import DiagonalAligner
from mtcore.links import write_links
from mtcore.text import write_sentences
from pipeline.demo import generate
from reorder.reorderer import Reorderer
from reorder.scorer import Examples, Text

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the corpora in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def reference(shared):
    """3,000 Europarl pairs, and what the real tools make of them."""
    return shared / "data/moses-reference"


@pytest.fixture(scope="session")
def moses_root():
    if "MOSES_ROOT" not in os.environ:
        pytest.skip("needs a built Moses in MOSES_ROOT")
    return Path(os.environ["MOSES_ROOT"])


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture(scope="session")
def corpus():
    """German and English sentences of the demo grammar, and their links."""
    german, english = (
        [line.split() for line in side] for side in zip(*generate(1600), strict=True)
    )
    return german, english, align(german, english, DiagonalAligner())


@pytest.fixture(scope="session")
def examples(corpus):
    return Examples(Text(corpus[0]), corpus[2])


@pytest.fixture(scope="session")
def model(examples):
    return Reorderer.train(examples)


@pytest.fixture(scope="session")
def files(tmp_path_factory, corpus, model):
    """A folder with train.de, train.en, train.links and model."""
    folder = tmp_path_factory.mktemp("files")
    write_sentences(folder / "train.de", corpus[0])
    write_sentences(folder / "train.en", corpus[1])
    write_links(folder / "train.links", corpus[2])
    model.save(folder / "model")
    return folder


@pytest.fixture(scope="session")
def run():
    """Run an installed command as a user would, and check its exit status."""

    def run(command, *arguments, input="", status=0, **options):
        program = [Path(sys.executable).with_name(command), *map(str, arguments)]
        data = input if isinstance(input, bytes) else input.encode()
        done = subprocess.run(program, input=data, capture_output=True, **options)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
