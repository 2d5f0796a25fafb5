"""A fit shares its process politely: threads, forks, interruptions, BLAS settings and memory."""

import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from oddsmith import LogisticRegression
from oddsmith.fitting import Chunk, MemorySource, Spec, fit
from oddsmith.fitting.progress import watching_steps


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60_000, 30))
    return X, X[:, 0] + rng.logistic(size=len(X)) > 0


def coefficients(rows, **options):
    return LogisticRegression(**options).fit(*rows).coef_.tobytes()


def blas_threads():
    return [library["num_threads"] for library in threadpool_info()]


def run(code, **variables):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_results_repeat_bit_for_bit_on_any_number_of_threads(rows):
    with ThreadPoolExecutor(4) as pool:
        concurrent = set(pool.map(coefficients, [rows] * 8))
    assert concurrent == {coefficients(rows)} == {coefficients(rows, n_jobs=1)}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_fit(rows):
    expected = coefficients(rows)
    if (child := os.fork()) == 0:
        try:
            os._exit(int(coefficients(rows) != expected))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("threads", [1, 2])
def test_blas_is_left_as_it_was_even_after_ctrl_c(rows, threads):
    def interrupt(*_):
        raise KeyboardInterrupt

    with threadpool_limits(threads):
        before, expected = blas_threads(), coefficients(rows)
        assert blas_threads() == before
        with pytest.raises(KeyboardInterrupt), watching_steps(interrupt):
            fit(MemorySource(Chunk.of(*rows, "classification")), Spec())
        assert blas_threads() == before
        assert coefficients(rows) == expected


def test_a_fit_in_another_thread_leaves_blas_to_the_user(rows):
    before = blas_threads()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(coefficients, [rows] * 3))
        assert blas_threads() == before
        with threadpool_limits(1):
            assert set(blas_threads()) == {1}


def test_a_fit_in_another_thread_holds_blas_though_the_main_one_has_set_it(rows):
    def during(*_):
        seen.update(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")

    seen, source = set(), MemorySource(Chunk.of(*rows, "classification"))
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as pool:
        pool.submit(watching_steps(during)(fit), source, Spec()).result()
    assert seen == {1}


def test_a_fit_in_another_thread_does_not_take_blas_from_the_thread_that_limited_it(rows):
    before = blas_threads()
    with ThreadPoolExecutor(1) as pool:
        with threadpool_limits(max(before) + 1, "blas"):
            pool.submit(coefficients, rows).result()
            later = pool.submit(threadpool_limits, 1, "blas").result()
        after = blas_threads()
        pool.submit(later.restore_original_limits).result()
    assert after == before


def test_a_thread_that_outlives_the_main_one_fits_to_the_same_bits():
    code = """import threading, numpy as np
from oddsmith.fitting import Chunk, MemorySource, Spec, fit
from oddsmith.partitions.streamed import Streamed
X = np.random.default_rng(0).normal(size=(60_000, 30))
chunk = Chunk.of(X, X[:, 0] > np.sin(np.arange(len(X))), "classification")
def fits():
    for source in (MemorySource(chunk), Streamed(lambda: iter([chunk]))):
        print(fit(source, Spec()).coef.tobytes().hex())
def later():
    threading.main_thread().join()
    fits()
fits()
threading.Thread(target=later).start()"""
    found = run(code)
    assert len(found) == 4
    assert found[2:] == found[:2]


@pytest.mark.parametrize(("dtype", "order"), [("f8", "C"), ("f8", "F"), ("f4", "C")])
def test_a_tall_fit_adds_under_a_quarter_of_the_size_of_x(dtype, order):
    rng = np.random.default_rng(0)
    X = np.asarray(rng.random((400_000, 90), "f4"), dtype, order)
    y = 4 * X[:, 0] + rng.logistic(size=len(X)) > 2
    tracemalloc.start()
    LogisticRegression(n_jobs=2).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


def test_a_small_table_does_not_load_the_compiler():
    code = """import sys, pandas, oddsmith
X = pandas.DataFrame({"kind": list("abcabcab"), "x": range(8)})
oddsmith.LogisticRegression().fit(X, [0, 1] * 4).predict(X)
print("numba" in sys.modules)"""
    assert run(code) == ["False"]


def test_kernels_work_where_no_cache_can_be_written():
    code = """import numba.core.caching as caching, numpy as np
def refuse(self): raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
from oddsmith.blocks import SparseBlock, kernels
print(SparseBlock.from_codes(np.array([[0, 2]]), 3).times(np.array([[1.0], [2], [4]]))[0, 0])
print(type(kernels.times_vector._cache).__name__)"""
    assert run(code) == ["5.0", "NullCache"]
