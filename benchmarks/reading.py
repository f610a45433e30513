"""How long does reading 400 session files take, and their trial table? Another version can run beside it.

    python benchmarks/reading.py [--against OTHER_PYTHON]

OTHER_PYTHON has an earlier feargen, which also writes the files. Times are the least CPU time of five runs of
a whole process. Exits with 1 if this version reads the sessions more slowly.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import measure

PEOPLE, RUNS = 400, 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="OTHER_PYTHON")
    pythons = {"this": sys.executable, "other": parser.parse_args().against or sys.executable}
    with tempfile.TemporaryDirectory() as name:
        folder, write = Path(name), [pythons["other"], "-m", "feargen"]
        measure(*write, "dry-run", "differential", "--participants", PEOPLE, "--out", "sessions", cwd=folder)
        measure(*write, "trials", "sessions", "--out", "trials.csv", cwd=folder)
        ratios = {}
        for source in ("sessions", "trials.csv"):
            script = f"import feargen; feargen.read_trials('{source}')"
            runs = [
                [measure(python, "-c", script, cwd=folder).cpu_s for python in pythons.values()]
                for _ in range(RUNS)
            ]
            this, other = map(min, zip(*runs, strict=True))
            ratios[source] = this / other
            print(f"{source}: {this:.2f} s, against {other:.2f} s ({this / other:.2f} times)")
    sys.exit(ratios["sessions"] > 1 and pythons["this"] != pythons["other"])


if __name__ == "__main__":
    main()
