"""Protocol files and the schedules drawn from them."""

import lazy_loader

# The names in __init__.pyi load on first use, so that an exposure sheet does not wait for the rest.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
