import numba.core.caching

from polyvec.core.compiled import compiled


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch, caplog):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])
    assert compiled()(lambda number: 2 * number)(21) == 42
    assert "NUMBA_CACHE_DIR" in caplog.text
