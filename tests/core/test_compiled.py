import importlib
import sys

import pytest
from numba.core import caching

from bench.core import compiled

HEADER = "from bench.core.compiled import compiled\n"


@pytest.fixture
def fresh_import(tmp_path, monkeypatch):
    """Imports, as a new process would, a function that calls one in another file."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "outer.py").write_text(f"{HEADER}from inner import step\n@compiled\ndef twice(x): return step(step(x))")

    def load(step):
        (tmp_path / "inner.py").write_text(f"{HEADER}@compiled\ndef step(x): return x + {step}")
        compiled._digest_of_sources.cache_clear()
        importlib.invalidate_caches()
        for name in ("outer", "inner"):
            sys.modules.pop(name, None)
        return importlib.import_module("outer").twice

    return load


def test_the_second_import_compiles_nothing(fresh_import):
    fresh_import(1)(0)
    twice = fresh_import(1)
    twice(0)
    assert twice.stats.cache_hits and not twice.stats.cache_misses


def test_a_change_in_a_called_file_is_seen(fresh_import):
    assert [fresh_import(step)(0) for step in (1, 5)] == [2, 10]


def refuse(*arguments):
    raise PermissionError


def test_it_works_where_no_folder_is_writable(fresh_import, monkeypatch):
    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert fresh_import(1)(0) == 2


@pytest.mark.parametrize("has_a_home", [False, True])
def test_a_cache_that_was_warmed_is_used_once_it_is_read_only(fresh_import, monkeypatch, tmp_path, has_a_home):
    def ensure(locator):
        is_home = has_a_home and "__pycache__" not in locator.get_cache_path()
        return usual(locator) if is_home else refuse()

    fresh_import(1)(0)
    usual = caching._CacheLocator.ensure_cache_path
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", ensure)
    monkeypatch.setattr(compiled, "FileLock", refuse if not has_a_home else compiled.FileLock)
    twice = fresh_import(1)
    twice(0)
    assert not twice.stats.cache_misses


@pytest.mark.parametrize(("kind", "kept"), [("nbi", 0), ("nbc", 0), ("nbi", 40), ("nbc", 500)])
def test_an_empty_or_cut_file_is_replaced(fresh_import, tmp_path, kind, kept):
    fresh_import(1)(0)
    for file in tmp_path.glob(f"__pycache__/*.{kind}"):
        file.write_bytes(file.read_bytes()[:kept])
    assert fresh_import(1)(0) == 2
    twice = fresh_import(1)
    twice(0)
    assert not twice.stats.cache_misses
