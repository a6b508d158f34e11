import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import hypothesis
import numpy as np
import pytest

from mtcore.align.aligner_protocol import align
from mtcore.align.builtin_aligner import BuiltinAligner
from mtcore.errors import log
from mtcore.formats.links import write_links
from mtcore.kernels.threads import limit_torch
from mtcore.text.tokens import write_sentences
from pipeline import cli
from pipeline.experiments.demo_corpus import generate
from reorder.examples import Examples, Text
from reorder.reorderer import Reorderer
from rescoring.models.model_files import load_model
from rescoring.models.trainer_protocol import TrainingText
from tests.helpers import word_trainer

SHARED = Path(__file__).parents[2] / "shared"

limit_torch(1)  # the models are too small for more
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the corpora in ../shared")
    return SHARED


@pytest.fixture(params=["committed", pytest.param("shared", marks=pytest.mark.slow)])
def recorded(request):
    """Other tools' files: those in `tests/reference`, and then larger ones from real corpora."""
    if request.param == "shared":
        return request.getfixturevalue("shared") / "data"
    return Path(__file__).with_name("reference")


@pytest.fixture
def reference(recorded):
    """Generated pairs or 3,000 from Europarl, and what the real tools make of them."""
    return recorded / "moses-reference"


@pytest.fixture(scope="session")
def moses_root():
    if not os.environ.get("MOSES_ROOT"):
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
    return german, english, align(german, english, BuiltinAligner())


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
def tiny_encoder(tmp_path_factory, corpus):
    """An untrained BERT whose window is shorter than the longer sentences."""
    transformers = pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("encoder")
    words = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *sorted({w for s in corpus[0] for w in s}),
    ]
    (folder / "vocab.txt").write_text("\n".join(words))
    transformers.BertTokenizerFast.from_pretrained(folder, do_lower_case=False).save_pretrained(
        folder
    )
    shape = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.BertConfig(
        vocab_size=len(words), num_hidden_layers=2, max_position_embeddings=24, **shape
    )
    transformers.set_seed(1)
    transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def causal_model(tmp_path_factory, corpus):
    """The folder of a tiny, untrained GPT-2."""
    import tokenizers
    import transformers

    folder, pieces = tmp_path_factory.mktemp("gpt"), tokenizers.ByteLevelBPETokenizer()
    text = map(" ".join, corpus[1])
    pieces.train_from_iterator(text, 300, show_progress=False, special_tokens=["<e>"])
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=pieces, eos_token="<e>")
    tokenizer.save_pretrained(folder)
    transformers.set_seed(1)
    sizes = {"n_embd": 16, "n_layer": 2, "n_head": 2, "initializer_range": 0.3}
    transformers.GPT2LMHeadModel(transformers.GPT2Config(vocab_size=300, **sizes)).save_pretrained(
        folder
    )
    return folder


@pytest.fixture(scope="session")
def word_models(request, tmp_path_factory, corpus):
    """Small word-ordering models of English by name, each of which has been saved and loaded."""
    variants = {
        "ngram": {"order": 3},
        "published": {"kind": "bag2seq", "design": "published", "softmax": "full", "tied": False},
        "published-seq2seq": {"kind": "seq2seq", "design": "published"},
        "loose": {"kind": "bag2seq", "loose": True},
        "rnnlm pieces": {"layers": 2, "embedding": 16, "softmax": "full"},
    }

    @cache
    def word_model(name):
        if name == "pretrained":
            return load_model(request.getfixturevalue("causal_model"))
        kind, *cut = name.split()
        options = {"kind": kind, "width": 32, "noise": 32, "passes": 1 if cut else 4, "rate": 0.02}
        training = word_trainer(**options | variants.get(name, {}), pieces=80 if cut else 0)
        path = tmp_path_factory.mktemp("models") / "model"
        training.train(TrainingText(corpus[1][:1500], corpus[0][:1500])).save(path)
        return load_model(path)

    return word_model


@pytest.fixture
def lopside(monkeypatch, capfd, tmp_path):
    """Run a `lopside` command line in `tmp_path`, and in this process, which is far quicker."""

    def lopside(line, status=0):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["lopside", *line.split()])
        capfd.readouterr()
        with pytest.raises(SystemExit) as exit:
            cli.main()
        printed = capfd.readouterr()
        assert exit.value.code == status, printed.err
        return printed.err if status else printed.out

    yield lopside
    log.handlers.clear()
    limit_torch(1)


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
