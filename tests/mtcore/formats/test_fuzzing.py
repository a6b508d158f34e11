import json
import os
from pathlib import Path

import pytest

ROUNDS = int(os.environ.get("LOPSIDE_FUZZ_ROUNDS", 1000))

pytestmark = pytest.mark.slow


def test_a_damaged_file_gets_a_result_or_our_error_and_no_kernel_reads_out_of_bounds(run, tmp_path):
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "0", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = run(
        "python", Path(__file__).with_name("fuzz.py"), tmp_path, ROUNDS, env=os.environ | checked
    )
    assert all(0 < count < ROUNDS for count in json.loads(done.stdout).values())
