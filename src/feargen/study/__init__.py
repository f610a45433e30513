"""A study's records, kept in the folder of its session files: arms, exclusions and withdrawals."""

import lazy_loader

# The names in __init__.pyi load on first use, so that a command that reads a study need not load the rest.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
