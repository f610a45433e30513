"""The code that numba compiles. It imports nothing else of feargen, so its own files key the cache."""
