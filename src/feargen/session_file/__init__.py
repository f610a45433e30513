"""The session file: one HDF5 file for each session of a participant, which survives a crash at any moment."""

import lazy_loader

# The names in __init__.pyi load on first use, so that reading does not wait for the writer.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
