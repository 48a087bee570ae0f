from typing import Any

import numpy
import pytest

pytest.importorskip("numba_cuda")

import warpcast.numba
from numba import cuda

pytestmark = pytest.mark.skipif(not cuda.cudadrv.nvvm.is_available(), reason="needs NVVM")


@cuda.jit
def scale(target: Any, source: Any, factor: Any, limits: Any) -> None:
    column, row = cuda.grid(2)
    if row < limits[0] and column < limits[1]:
        target[row, column] = factor * source[row, column]


def test_a_strided_view_is_read_as_numba_reads_it() -> None:
    source, target = numpy.arange(64 * 64, dtype="f4").reshape(64, 64).T[1:33], numpy.zeros((32, 64), "f4")
    arguments = [target, source, numpy.float32(0.5), (32, 64)]
    report = warpcast.numba.predict(scale, (2, 8), (32, 4), arguments, gpu="a100")
    assert {site.array: site.transactions // site.instructions for site in report.sites} == {"source": 32, "target": 4}
    assert all("target[row, column] =" in site.text for site in report.sites)
    assert not target.any()
    warpcast.numba.predict(scale, (2, 8), (32, 4), arguments, gpu="a100", compute=True)
    assert numpy.array_equal(target, source / 2)


def test_empty_stands_for_an_array() -> None:
    reports = [
        warpcast.numba.predict(
            scale, (2, 8), (32, 4), [make((32, 64), "float32"), make((32, 64), "float32"), 2.0, (32, 64)]
        )
        for make in (numpy.zeros, warpcast.empty)
    ]
    assert reports[0] == reports[1]
    with pytest.raises(warpcast.InputError, match="takes 4 arguments"):
        warpcast.numba.predict(scale, 1, 1, [])
