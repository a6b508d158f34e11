import luigi
import pytest

from mtcore.io.reading import read_lines
from mtcore.io.writing import write_lines
from pipeline import FullExperiment
from tests.helpers import run_here
from third_party.moses_tokenizer import detokenize

QUICK = dict(tuning_iterations=1, nbest=10, pop_limit=30, trials=200, rescore_nbest=8)
QUICK |= dict(rescore_models="seq2seq", rescore_samples=2, model_width=16, model_passes=2)
QUICK |= dict(final_training=False)


@pytest.fixture(scope="session")
def raw_corpus(files, tmp_path_factory):
    """A folder with untokenised `train`, `dev` and `test`."""
    folder = tmp_path_factory.mktemp("raw")
    for side in ("de", "en"):
        lines = [detokenize(line.split(), side) for line in read_lines(files / f"train.{side}")]
        write_lines(folder / f"train.{side}", lines[:600])
        write_lines(folder / f"dev.{side}", lines[600:640])
        write_lines(folder / f"test.{side}", ["It’s <b> & [x] ||| Ω.", "", *lines[700:730]])
    return folder


@pytest.fixture(scope="session")
def build(raw_corpus):
    """Run a small `FullExperiment` in this process, which is far quicker, and give its results."""

    def build(work_dir, **options):
        splits = {split: str(raw_corpus / split) for split in ("train", "dev", "test")}
        luigi.task_register.Register.clear_instance_cache()
        task = FullExperiment(**splits | QUICK | dict(work_dir=str(work_dir)) | options)
        return run_here(task)

    return build
