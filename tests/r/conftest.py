import os
import shutil
import subprocess
from pathlib import Path

import pytest

from outselect_py.r import RSetupError, original
from outselect_py.r.session import require_packages

from .tables import RECORDED

COMMON_PACKAGES = ("FNN", "ks")


def _without_r(reason):
    (pytest.fail if os.environ.get("OUTSELECT_REQUIRE_R") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def r():
    """Evaluate code in the embedded R."""
    try:
        require_packages(COMMON_PACKAGES)
    except RSetupError as error:
        _without_r(str(error))
    from rpy2 import rinterface

    return lambda code: rinterface.evalr(code, envir=rinterface.globalenv)


@pytest.fixture(scope="session")
def rscript():
    """Run code in an R of its own, and return the lines that it prints."""
    if not shutil.which("Rscript"):
        _without_r("Rscript is not on the PATH")

    def run(code, *arguments, needs=None):
        if needs and run(f'cat(nzchar(system.file(package = "{needs}")))') != ["TRUE"]:
            _without_r(f"R lacks {needs}")
        command = ["Rscript", "-e", code, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return run


@pytest.fixture
def outselect(r):
    """For tests that run the original itself, which is never required."""
    try:
        original.find_original()
    except RSetupError as error:
        pytest.skip(str(error))


@pytest.fixture
def stand_in(r, tmp_path, monkeypatch):
    """Put R code of the test's own where the bridge looks for the original.

    It runs with the table in `table` and the recorded features of `recorded` in `features`.
    """
    stack = "r4_5" if r('getRversion() >= "4.4"')[0] else "r4_2"
    monkeypatch.setattr(original, "PACKAGES", COMMON_PACKAGES)
    monkeypatch.setenv(original.SOURCE_VARIABLE, str(tmp_path))
    (tmp_path / "R").mkdir()

    def write(body="", recorded="plain"):
        Path(tmp_path, "R", "Feature_Functions.R").write_text(f"""
            ComputeMetaFeaturesAll <- function(table) {{
              recorded <- utils::read.csv("{(RECORDED / stack).as_posix()}.csv")
              features <- setNames(recorded${recorded}, recorded$feature)
              {body}
              data.frame(t(features), check.names = FALSE)
            }}
        """)
        return tmp_path

    return write
