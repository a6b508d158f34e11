import os
import shutil
import subprocess
import sys
from pathlib import Path

from mtcore.kernels import jit

CALLEE = """from mtcore.kernels.jit import kernel
@kernel
def inner():
    return {}
"""
CALLER = """from mtcore import callee
from mtcore.kernels.jit import kernel
@kernel
def outer():
    return callee.inner() + 1
"""


def test_a_changed_kernel_is_compiled_again_into_its_callers(tmp_path):
    (tmp_path / "mtcore/kernels").mkdir(parents=True)
    shutil.copy(Path(jit.__file__), tmp_path / "mtcore/kernels")
    (tmp_path / "mtcore/__init__.py").touch()
    (tmp_path / "mtcore/caller.py").write_text(CALLER)
    code = "from mtcore.caller import outer; print(outer(), sum(outer.stats.cache_hits.values()))"

    def value_and_cache_hits(number):
        (tmp_path / "mtcore/callee.py").write_text(CALLEE.format(number))
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        command = [sys.executable, "-c", code]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert list(map(value_and_cache_hits, (1, 1, 5))) == [["2", "0"], ["2", "1"], ["6", "0"]]
