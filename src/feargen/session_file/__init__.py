"""The session file: one HDF5 file for each session of a participant, which survives a crash at any moment."""

from feargen.session_file.contents import (
    FORMAT_VERSION,
    Ending,
    Header,
    Outcome,
    Run,
    Session,
    Setup,
    TrialStatus,
)
from feargen.session_file.deferred import DeferredLog
from feargen.session_file.image import copy_for
from feargen.session_file.names import (
    check_participant_id,
    file_name,
    find_sessions,
    make_session_folder,
    named_participant,
    new_session_path,
    session_path,
)
from feargen.session_file.reader import read_session
from feargen.session_file.writer import FileLost, SessionLog

__all__ = [
    "FORMAT_VERSION",
    "DeferredLog",
    "Ending",
    "FileLost",
    "Header",
    "Outcome",
    "Run",
    "Session",
    "SessionLog",
    "Setup",
    "TrialStatus",
    "check_participant_id",
    "copy_for",
    "file_name",
    "find_sessions",
    "make_session_folder",
    "named_participant",
    "new_session_path",
    "read_session",
    "session_path",
]
