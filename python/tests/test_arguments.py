import math
import struct
import tracemalloc
from pathlib import Path
from typing import Any

import numpy
import pytest
import warpcast
from warpcast import InputError, Source

GATHER = Source("global i32 index[32]; global f32 a[1024]; load a[index[lane]]")
# It overruns its array unless the second parameter holds the bits of the third.
SAME_BITS = """.version 7.0
.target sm_75
.address_size 64
.entry same(.param .u64 array, .param .{kind}{bits} value, .param .b{bits} wanted) {{
  .reg .b64 %array; .reg .b{bits} %v<2>; .reg .pred %differ;
  ld.param.u64 %array, [array]; ld.param.b{bits} %v0, [value]; ld.param.b{bits} %v1, [wanted];
  setp.ne.b{bits} %differ, %v0, %v1;
  @%differ st.global.u32 [%array + 4], 0;
}}"""


def sectors(report: warpcast.Report) -> dict[str, int]:
    return {site.array: site.transactions for site in report.sites}


def saxpy(examples: Path, y: Any, x: Any) -> dict[str, int]:
    return sectors(warpcast.predict(examples / "saxpy.ptx", grid=1, block=32, args=[y, x, 2, 32, 1], findings=False))


def test_an_arrays_data_steers_the_kernel() -> None:
    index = numpy.arange(32, dtype=numpy.int32)
    assert sectors(warpcast.predict(GATHER, args=[index])) == {"index": 4, "a": 4}
    assert sectors(warpcast.predict(GATHER, args=[index * 8])) == {"index": 4, "a": 32}
    assert "taken as all zeros" in str(warpcast.predict(GATHER, args=[warpcast.empty(32, "int32")]).notes)


def test_views_alias_and_align_as_on_a_gpu(examples: Path) -> None:
    array = numpy.zeros(64, numpy.float32)
    assert saxpy(examples, array[1:], array.copy()) == {"arg0": 5, "arg1": 4}
    assert saxpy(examples, array[32:], array).keys() == {"arg0"}
    with pytest.raises(InputError, match="'arg0'"):
        saxpy(examples, array[40:], array.copy())


def test_arrays_are_not_copied_and_empty_takes_no_memory(examples: Path) -> None:
    array = numpy.zeros(1 << 26, numpy.float32)
    tracemalloc.start()
    saxpy(examples, array, warpcast.empty((1 << 17, 1 << 17), numpy.float32))
    assert tracemalloc.get_traced_memory()[1] < 1 << 20
    tracemalloc.stop()


def test_a_buffer_replaces_a_launch_files_own(tmp_path: Path) -> None:
    (tmp_path / "gather.sketch").write_text(GATHER.text)
    launch = Source(
        'source = "gather.sketch"\nbuffers = { index = "i32[32]=iota" }\n[[case]]\nargs = ["$index"]',
        f"{tmp_path}/a.toml",
    )
    rows = numpy.arange(64, dtype=numpy.int32).reshape(2, 32) ** 2 % 1024
    assert sectors(warpcast.predict(launch, buffers={"index": rows[1]}))["a"] == len(set(rows[1] // 8))


@pytest.mark.parametrize(
    ("kind", "form", "value"),
    [
        ("f", "f", 0.1),
        ("f", "d", 1e-300),
        ("f", "f", -math.inf),
        ("f", "d", numpy.float32(0.1)),
        ("u", "Q", 2**64 - 1),
        ("s", "q", -(2**63)),
        ("s", "i", numpy.int8(-3)),
        ("u", "I", True),
    ],
)
def test_numbers_arrive_exactly(kind: str, form: str, value: Any) -> None:
    wanted = struct.pack(form, value)
    source = Source(SAME_BITS.format(kind=kind, bits=8 * len(wanted)), "same.ptx")
    warpcast.predict(source, grid=1, block=1, args=["u32[1]", value, wanted])
    with pytest.raises(InputError, match="arg0"):
        warpcast.predict(source, grid=1, block=1, args=["u32[1]", value, bytes(len(wanted))])


def test_empty_has_a_tensors_shape_and_type() -> None:
    matrix = warpcast.empty((3, 5), "bfloat16")
    assert (matrix.stride(), matrix.T.stride(), matrix.T.shape, matrix.nbytes) == ((5, 1), (1, 5), (5, 3), 30)
    assert warpcast.empty(1, numpy.float16).dtype == numpy.dtype("f2") == "float16"
    for shape, dtype in ((-1,), "int8"), ((1.5,), "int8"), (4, "float33"), (4, numpy.dtype(">f4")), (4, object):
        with pytest.raises(InputError):
            warpcast.empty(shape, dtype)  # type: ignore[arg-type]


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_pytorchs_tensors_serve(examples: Path, device: str) -> None:
    torch = pytest.importorskip("torch")
    array = torch.zeros(64, device=device)
    assert saxpy(examples, array[1:], array.clone()) == {"arg0": 5, "arg1": 4}
    assert saxpy(examples, array[32:], array).keys() == {"arg0"}
    assert warpcast.empty(1, torch.bfloat16).dtype == "bfloat16"
