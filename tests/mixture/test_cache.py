"""The cache of machine code, tried on a function that compiles in a moment."""

import pytest

from feargen.analysis.mixture.kernel import compiled


def double(number):
    return 2 * number


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FEARGEN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def from_the_cache():
    function = compiled._load(double, (compiled.numba.int64,))
    assert function(21) == 42
    return bool(function.stats.cache_hits)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_cache_is_rebuilt(cache, suffix, kept):
    assert not from_the_cache()
    (file,) = cache.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    assert not from_the_cache()
    assert from_the_cache()


def test_a_cache_that_cannot_be_written_is_done_without(cache):
    cache.write_text("a file in the way", encoding="utf-8")
    assert not from_the_cache()
    assert not from_the_cache()
    assert cache.read_text(encoding="utf-8") == "a file in the way"


def test_another_kernel_has_another_cache(cache, monkeypatch):
    from_the_cache()
    monkeypatch.setattr(compiled, "_source_key", lambda: "edited")
    assert not from_the_cache()
