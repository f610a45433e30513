"""A whole study through the session engine, with simulated people and no hardware."""

import secrets
from dataclasses import replace
from pathlib import Path

from feargen.analysis.simulation import SimulatedPerson, simulate_people
from feargen.errors import FeargenError, name_some
from feargen.experiment.console import Console
from feargen.experiment.headless import HeadlessScreen, SimulatedPeople
from feargen.experiment.provenance import make_header
from feargen.files import writing_in
from feargen.hardware.clock import VirtualClock
from feargen.hardware.rig_file import RigSettings, mock_rig
from feargen.protocols import Protocol, load_protocol
from feargen.session_file import file_name, find_sessions, make_session_folder, read_session
from feargen.study.sequence import carried_level_ma
from feargen.workflows.conducting import conduct

MOST_PARTICIPANTS = 10_000


def dry_run(
    protocol: Protocol | str | Path, participants: int, out: Path | str, seed: int | None = None
) -> list[Path]:
    """Run simulated people through the real engine, headless and on a virtual clock.

    Parameters
    ----------
    protocol
        The name of a built-in protocol, a TOML file or a loaded protocol.
    participants
        How many people. They come from all four latent groups.
    out
        A folder without session files. It gets one for each session of each person, marked as simulated and
        holding their true parameters. An interrupted dry run leaves none.
    seed
        The same seed gives the same people. Without one, one is drawn; every file records it.

    Returns
    -------
    list of Path
        The session files.
    """
    if not 1 <= participants <= MOST_PARTICIPANTS:
        raise FeargenError(f"A dry run takes 1 to {MOST_PARTICIPANTS} participants, not {participants}.")
    protocol = load_protocol(protocol)
    out = make_session_folder(out)
    seed = secrets.randbits(32) if seed is None else seed
    rig = mock_rig()
    paths: list[Path] = []
    with writing_in(out):
        if present := find_sessions(out):
            raise FeargenError(
                f"{out} already holds {name_some((path.name for path in present), 3)}, and nothing was "
                "overwritten. Give a dry run a folder of its own."
            )
        try:
            for person in simulate_people(protocol, participants, seed):
                theirs = [out / file_name(person.participant, number) for number in protocol.session_numbers]
                paths += theirs
                _play(protocol, person, rig, theirs, seed)
        except BaseException:
            for path in paths:
                path.unlink(missing_ok=True)
            raise
    return paths


def _play(
    protocol: Protocol, person: SimulatedPerson, rig: RigSettings, paths: list[Path], seed: int
) -> None:
    for done, (session, path) in enumerate(zip(person.sessions, paths, strict=True)):
        clock, schedule = VirtualClock(), session.schedule
        level_ma = carried_level_ma(protocol, [read_session(earlier) for earlier in paths[:done]])
        header = make_header(protocol, schedule, person.participant, level_ma)
        header = replace(header, simulated=True, simulation_seed=seed, truth=person.truth)
        people = SimulatedPeople(protocol, session.on_trials, schedule.seed, session.after)
        console = Console(HeadlessScreen(clock, people.respond), clock)
        # Saving each record guards only against a crash, and the seed can make these files again.
        conduct(protocol, schedule, console, rig, path, header, durable=False, deferred=True)
