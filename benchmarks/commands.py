"""Time every command, and its Python call, on dry runs of 4, 40 and 400 people, beside an earlier release.

    python benchmarks/commands.py [--release PYTHON] [--people N ...] [--only JOB ...] [--repeats N] [--quick]

A command is timed as a whole process with a warm compile cache, and a call in a process of its own, after
its import. Without --seed the people are new in every run, so nothing can be tuned to them. Exits with 1 if a
command is over 5% slower than in the release, takes over 12 times as long at 400 as at 40, or over 2 GB, or
if `compare` takes over 2.5 times as long as its fits. `run` and `rig` are timed by lab.py, and `reproduce`
has no size to vary. The recordings of 400 people need 7 GB of disk.
"""

import argparse
import secrets
import shutil
import sys
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from measure import measure

MOST_SLOWDOWN, MOST_GROWTH, MOST_MB, MOST_COMPARE = 1.05, 12, 2048, 2.5


@dataclass(frozen=True)
class Job:
    """`words` follow the job's name. It runs in a folder with a dry run in `sessions`.

    `earlier` is its name in the release, if that differs: "" for a job that is new. The time of a job that
    `samples` depends on its data, so both versions then read the release's sessions.
    """

    words: str
    call: str | None
    earlier: str | None = None
    samples: bool = False


STUDY = "differential --participants {n} --seed {seed} --out a"
READ = "sessions --out a"
POWER = "simulate_power('differential', {n}, 'b', studies=2, seed={seed}, model='%s')"
FITS = "[feargen.fit_mixture('sessions', model=name) for name in ('paper', 'robust')]"
JOBS = {
    "--help": Job("", None),
    "dry-run": Job(STUDY, "dry_run('differential', {n}, 'b', {seed})"),
    "protocol": Job("differential", "exposure(feargen.load_protocol('differential'))"),
    "study next": Job("sessions", "study.next_arm('sessions')"),
    "study status": Job("sessions", "study.study_status('sessions')"),
    "study flow": Job("sessions", "study.study_flow('sessions')"),
    "study rename": Job("sessions sim001 new1", "study.rename_participant('sessions', 'sim002', 'new2')", ""),
    "study withdraw": Job("sessions sim001 --yes", "study.withdraw('sessions', 'sim002')"),
    "trials": Job("sessions --out a.csv", "write_trials('sessions', 'b.csv')"),
    "mapping": Job("{table}", None, ""),
    "export bids": Job(READ, "export_bids('sessions', 'b')"),
    "gradients": Job(READ, "fit_gradients('sessions').save('b')"),
    "gradients --within third": Job(READ, "fit_gradients('sessions', within=['third']).save('b')", ""),
    "gradients --curves": Job(READ, "fit_gradients('sessions', curves=True).save('b')", "", samples=True),
    "dry-run --recordings gradient": Job(STUDY, None, ""),
    "score": Job(READ + " --recordings {recordings}", "score_study('sessions', r'{recordings}', 'b')", ""),
    "fit --model paper": Job(READ, "fit_mixture('sessions', model='paper').save('b')", samples=True),
    "fit": Job(READ, "fit_mixture('sessions').save('b')", "fit --model robust", samples=True),
    "prior-check --model paper": Job(READ, "check_priors('sessions', model='paper').save('b')", samples=True),
    "compare": Job(READ, f"compare_models({FITS}).save('b')", samples=True),
    "power --model paper": Job(STUDY + " --studies 2", POWER % "paper", samples=True),
    "power": Job(STUDY + " --studies 2", POWER % "robust", "power --model robust", samples=True),
    "report": Job(READ, "write_report('sessions', 'b')", samples=True),
    "demo": Job(STUDY.removeprefix("differential"), "demo('b', participants={n}, seed={seed})", samples=True),
}
# These fit the default model, which is richer than the release's `robust`, and may take longer.
RICHER = ("fit", "power", "report", "demo")
# With --quick, these run at 400 people without the release, and all but the first without their call.
LONG = ("compare", "gradients --curves", "dry-run --recordings gradient", "score", "power", "report", "demo")
CALL = """import os, time, feargen, feargen.study
feargen.{function}
wall, cpu = time.perf_counter(), sum(os.times()[:4])
feargen.{call}
print(time.perf_counter() - wall, sum(os.times()[:4]) - cpu)"""


@dataclass(frozen=True, order=True)
class Timing:
    """`judged_s` is the command's wall or CPU time, whichever was asked for, and `call_s` likewise."""

    judged_s: float
    wall_s: float
    cpu_s: float
    call_s: float
    peak_mb: float


@dataclass(frozen=True)
class Bench:
    scratch: Path
    seed: int
    by_cpu: bool

    def feargen(self, python: str, *words: object) -> None:
        measure(python, "-m", "feargen", *words, cwd=self.scratch)

    @cache  # noqa: B019
    def made(self, python: str, people: int, what: str) -> Path:
        """An input, which is made when it is first needed."""
        path = Path(tempfile.mkdtemp(dir=self.scratch)) / what
        if what == "table.csv":
            self.feargen(python, "trials", self.made(python, people, "sessions"), "--out", path)
            return path
        words = STUDY.format(n=people, seed=self.seed).split()[:-1]
        self.feargen(python, "dry-run", *words, path, *["--recordings", "gradient"] * (what == "recordings"))
        return path / what if what == "recordings" else path

    def time(self, python: str, name: str, job: Job, people: int, simulator: str) -> Timing:
        inputs = {"n": people, "seed": self.seed}
        for key, what in (("table", "table.csv"), ("recordings", "recordings")):
            inputs[key] = self.made(python, people, what) if f"{{{key}}}" in job.words else None
        with tempfile.TemporaryDirectory(dir=self.scratch) as outer:
            # Two levels, since a withdrawal searches the folder above the study's.
            folder = Path(outer, "work")
            shutil.copytree(self.made(simulator, people, "sessions"), folder / "sessions")
            words = [*name.split(), *(word.format(**inputs) for word in job.words.split())]
            command = measure(python, "-m", "feargen", *words, cwd=folder)
            call_s, peak_mb = float("nan"), command.peak_mb
            if job.call and python == sys.executable:
                script = CALL.format(function=job.call.partition("(")[0], call=job.call.format(**inputs))
                called = measure(python, "-c", script, cwd=folder)
                call_s, peak_mb = float(called.output.split()[self.by_cpu - 2]), max(peak_mb, called.peak_mb)
        judged_s = command.cpu_s if self.by_cpu else command.wall_s
        return Timing(judged_s, command.wall_s, command.cpu_s, call_s, peak_mb)


def run_job(bench: Bench, name: str, options: argparse.Namespace) -> tuple[dict[int, Timing], list[str]]:
    """Print the job's row. Returns its times by the number of people, and the targets that it missed."""
    job = JOBS[name]
    earlier = options.release and (name if job.earlier is None else job.earlier)
    versions = [(sys.executable, name), *([(options.release, earlier)] if earlier else [])]
    ours, cells, missed = {}, [], []
    for python, words in versions:
        bench.time(
            python, words, job, min(options.people), versions[-1][0] if job.samples else python
        )  # Warms up.
    for people in options.people:
        short = options.quick and people >= 400 and name in LONG
        timed = replace(job, call=None) if short and name != LONG[0] else job
        # In turns, so that a busy moment costs both versions alike.
        rounds = [
            [
                bench.time(py, words, timed, people, versions[-1][0] if job.samples else py)
                for py, words in (versions[:1] if short else versions)
            ]
            for _ in range(1 if job.samples or name in LONG else options.repeats)
        ]
        now, *then = (min(timings) for timings in zip(*rounds, strict=True))
        ours[people] = now
        cell = f"{now.wall_s:.2f} / {now.cpu_s:.2f} / {now.call_s:.2f} / {now.peak_mb:.0f}".replace(
            "nan", "–"
        )
        ratio = now.judged_s / then[0].judged_s if then else None
        cells.append(cell if ratio is None else f"{cell} (×{ratio:.2f})")
        if ratio and ratio > MOST_SLOWDOWN and name not in RICHER:
            missed.append(f"{name} takes {ratio:.2f} times the release's time at {people}")
        if now.peak_mb > MOST_MB:
            missed.append(f"{name} takes {now.peak_mb:.0f} MB at {people}")
    growth = ours[400].judged_s / ours[40].judged_s if {40, 400} <= ours.keys() else float("nan")
    if growth > MOST_GROWTH:
        missed.append(f"{name} takes {growth:.1f} times as long at 400 as at 40")
    print(f"| `{name}` | {' | '.join(cells)} | {growth:.1f} |".replace("nan", "–"), flush=True)
    return ours, missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--release", metavar="PYTHON", help="the Python that has the earlier release")
    parser.add_argument("--people", type=int, nargs="+", default=[4, 40, 400])
    parser.add_argument("--only", nargs="+", metavar="JOB", help=f"of: {', '.join(JOBS)}; help for --help")
    parser.add_argument("--repeats", type=int, default=3, help="for jobs that do not sample; the best counts")
    parser.add_argument("--quick", action="store_true", help="time the longest jobs only once at 400 people")
    parser.add_argument("--cpu", action="store_true", help="judge by CPU time, as on a busy machine")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10_000))
    options = parser.parse_args()
    options.release = options.release and str(Path(options.release).absolute())
    names = ["--help" if name == "help" else name for name in options.only or JOBS]
    if unknown := set(names) - set(JOBS):
        parser.error(f"no such job: {', '.join(unknown)}")

    print(f"Seed {options.seed}. Cells: wall s / CPU s / call s / peak MB (× the release's time)\n")
    print(f"| Command | {' | '.join(f'{people} people' for people in options.people)} | 400 : 40 |")
    print("|---" * (len(options.people) + 2) + "|")
    times, missed = {}, []
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), options.seed, options.cpu)
        for name in names:
            times[name], theirs = run_job(bench, name, options)
            missed += theirs
    for people in options.people if {"compare", "fit", "fit --model paper"} <= times.keys() else []:
        fits_s = times["fit"][people].call_s + times["fit --model paper"][people].call_s
        ratio = times["compare"][people].call_s / fits_s
        print(text := f"compare takes {ratio:.1f} times as long as its fits at {people}")
        missed += [text] if ratio > MOST_COMPARE and people >= 40 else []
    sys.exit("\n".join(["Missed:", *missed]) if missed else 0)


if __name__ == "__main__":
    main()
