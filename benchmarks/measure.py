"""Wall time, CPU time and peak memory of a whole process. Needs Linux or macOS."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

FEARGEN = [sys.executable, "-m", "feargen"]
# An installed package has bytecode, whatever this shell says about writing it.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@dataclass(frozen=True)
class Measurement:
    wall_s: float
    cpu_s: float
    peak_mb: float  # Of the largest single process.
    output: str


def measure(*command: object, cwd: Path | None = None, env: dict[str, str] | None = None) -> Measurement:
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        words, environment = [str(word) for word in command], os.environ | (env or {})
        process = subprocess.Popen(words, stdout=output, stderr=errors, cwd=cwd, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(words)} failed:\n{errors.read().decode(errors='replace')}")
        peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return Measurement(wall_s, usage.ru_utime + usage.ru_stime, peak_mb, output.read())
