import inspect
import math
import pickle
import runpy
from pathlib import Path
from typing import Any

import numpy
import pytest

pytest.importorskip("triton")

import triton
import triton.language as tl
import warpcast.triton
from triton.tools.tensor_descriptor import TensorDescriptor
from warpcast import empty


@triton.jit
def accumulate(y: tl.tensor, x: tl.tensor, factor: tl.tensor, stride: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    gathered = tl.load(x + at * stride)
    tl.store(y + at, tl.load(y + at) + factor * gathered)


@triton.jit
def product(a: tl.tensor, b: tl.tensor, c: tl.tensor, K: tl.tensor, SIDE: tl.constexpr) -> None:
    side = tl.arange(0, SIDE)
    total = tl.zeros((SIDE, SIDE), tl.float32)
    for start in range(0, K, SIDE):
        left = tl.load(a + side[:, None] * K + start + side[None, :])
        total = tl.dot(left, tl.load(b + (start + side[:, None]) * SIDE + side[None, :]), total)
    tl.store(c + side[:, None] * SIDE + side[None, :], total)


@triton.jit
def gather(out: tl.tensor, sources: tl.tensor) -> None:
    at = tl.arange(0, 32)
    tl.store(out + at, tl.load(sources[0] + tl.load(sources[1] + at)))


@triton.jit
def double_tile(source: tl.tensor, target: tl.tensor) -> None:
    target.store([0, 0], 2 * source.load([16, 0]))


@triton.jit
def copy_rows(source: tl.tensor, target: tl.tensor) -> None:
    corner = [16 * tl.program_id(0), 0]
    tile = tl.make_tensor_descriptor(source, [32, 32], [32, 1], [16, 32]).load(corner)
    tl.make_tensor_descriptor(target, [32, 32], [32, 1], [16, 32]).store(corner, tile)


def tuned(**options: Any) -> Any:
    configs = [triton.Config({"BLOCK": block}) for block in (32, 128, 1024)]
    return triton.autotune(configs, key=["stride"], **options)(accumulate)


def run(kernel: Any, y: Any, x: Any, stride: int = 2) -> None:
    kernel[lambda chosen: (len(y) // chosen["BLOCK"],)](y, x, 0.5, stride)


def test_the_autotuner_picks_the_fastest_and_the_kernel_computes_once() -> None:
    kernel = tuned(restore_value=["y"])
    y, x = numpy.ones(1 << 16, "f4"), numpy.arange(1 << 17, dtype="f4")
    with warpcast.triton.device("a100") as gpu:
        run(kernel, y, x)
    (launch,) = gpu.launches
    times = {config.kwargs["BLOCK"]: 1000 * ms[0] for config, ms in kernel.configs_timings.items()}
    assert times[32] > times[kernel.best_config.kwargs["BLOCK"]] == min(times.values())
    assert launch.launch.grid[0] * kernel.best_config.kwargs["BLOCK"] == len(y)
    assert numpy.array_equal(y, 1 + x[::2] / 2)


def test_findings_name_the_python_line() -> None:
    with warpcast.triton.device("a100") as gpu:
        accumulate[(64,)](empty(1 << 16), empty(1 << 21), 0.5, 31, BLOCK=1024)
    lines, first = inspect.getsourcelines(accumulate.fn)
    line = first + next(number for number, text in enumerate(lines) if "gathered =" in text)
    finding = pickle.loads(pickle.dumps(gpu.launches[0])).findings[0]
    assert (finding.kind, finding.source) == ("uncoalesced", f"test_triton.py:{line}")


def test_a_choice_is_kept_for_its_own_device_alone() -> None:
    kernel = tuned(cache_results=True)
    times = []
    for name in "a100", "rtx3090":
        with warpcast.triton.device(name):
            run(kernel, empty(1 << 16), empty(1 << 17))
        times.append(kernel.configs_timings)
    assert times[0] != times[1]
    assert (kernel.cache, kernel.cache_results, triton.runtime.driver._active) == ({}, True, None)


@pytest.mark.parametrize("name", ["a100", "h100"])
def test_a_product_is_right_and_one_that_does_not_fit_is_skipped(name: str) -> None:
    kernel = triton.autotune([triton.Config({"SIDE": 64}, num_stages=stages) for stages in (2, 4)], key=[])(product)
    a, b = (numpy.random.default_rng(0).integers(-4, 4, shape).astype("f2") for shape in [(64, 128), (128, 64)])
    c = numpy.zeros((64, 64), "f4")
    with warpcast.triton.device(name, overrides={"shared.max_per_block": "40KiB"}):
        kernel[(1,)](a, b, c, 128)
    assert [math.isinf(ms[0]) for ms in kernel.configs_timings.values()] == [False, True]
    assert numpy.array_equal(c, a.astype("f4") @ b.astype("f4"))


def test_a_launch_is_predicted_from_the_data_that_it_had() -> None:
    values, index, out = numpy.arange(256, dtype="f4"), numpy.arange(32, dtype="i4"), numpy.zeros(32, "f4")
    with warpcast.triton.device("a100") as gpu:
        for _ in range(2):
            gather[(1,)](out, (values, index), num_warps=1)
            assert numpy.array_equal(out, index)
            index *= 8
        with pytest.raises(warpcast.InputError, match="sources_0"):
            gather[(1,)](out, (values, index), num_warps=1)
        with pytest.raises(warpcast.InputError, match="read-only array 'out'"):
            gather[(1,)](numpy.frombuffer(bytes(128), "f4"), (values, index // 64), num_warps=1)
    sectors = [{site.array: site.transactions for site in launch.results[0].sites} for launch in gpu.launches[:2]]
    assert [one["sources_0"] for one in sectors] == [4, 32]


@pytest.mark.parametrize("name", ["a100", "h100"])
def test_descriptors_follow_strides_and_pad(name: str) -> None:
    whole, target = numpy.arange(24 * 64, dtype="f4").reshape(24, 64), numpy.ones((16, 32), "f4")
    source = whole[:, 8:36]
    with warpcast.triton.device(name):
        double_tile[(1,)](*(TensorDescriptor.from_tensor(warpcast.tensor(one), [16, 32]) for one in (source, target)))
    assert numpy.array_equal(target, numpy.pad(2 * source[16:], [(0, 8), (0, 4)]))


def test_a_kernel_may_make_its_own_descriptors() -> None:
    source, target = numpy.arange(32 * 32, dtype="f4").reshape(32, 32), numpy.zeros((32, 32), "f4")
    with warpcast.triton.device("h100"):
        copy_rows[(2,)](source, target)
    assert numpy.array_equal(target, source)


def test_several_blocks_may_share_a_program() -> None:
    y, x = numpy.ones(4096, "f4"), numpy.arange(8192, dtype="f4")
    with warpcast.triton.device("h100") as gpu:
        accumulate[(4,)](y, x, 0.5, 2, BLOCK=1024, num_ctas=2)
    assert gpu.launches[0].launch.grid == [8, 1, 1]
    assert numpy.array_equal(y, 1 + x[::2] / 2)


def test_tritons_own_timer_gives_the_autotuners_time() -> None:
    kernel, arguments = tuned(), (empty(1 << 16), empty(1 << 17))
    with warpcast.triton.device("a100") as gpu:
        ms = triton.testing.do_bench(lambda: run(kernel, *arguments))
    assert ms == pytest.approx(kernel.configs_timings[kernel.best_config][0])
    assert 1000 * ms - gpu.launches[-1].time_us == pytest.approx(1.1)


def test_pruning_leaves_the_best_few_and_changes_no_data() -> None:
    whole, pruned = tuned(), tuned(prune_configs_by=warpcast.triton.prune(top_k=2))
    y, x = numpy.zeros(1 << 16, "f4"), numpy.ones(1 << 17, "f4")
    with warpcast.triton.device("a100") as gpu:
        run(whole, y, x)
        run(pruned, y, x)
    assert list(pruned.configs_timings) == sorted(whole.configs_timings, key=whole.configs_timings.get)[:2]
    assert len(gpu.launches) == 2 and numpy.all(y == 1)


def test_pruning_keeps_what_it_cannot_predict() -> None:
    for options in {"gpu": "b200"}, {"gpu": "a100", "max_instructions": 1}:
        kernel = tuned(prune_configs_by=warpcast.triton.prune(1, **options))  # type: ignore[arg-type]
        with warpcast.triton.device("a100"), pytest.warns(UserWarning, match="timed"):
            run(kernel, empty(1 << 16), empty(1 << 17))
        assert len(kernel.configs_timings) == 3


def test_pytorchs_tensors_serve() -> None:
    torch = pytest.importorskip("torch")
    y, x = torch.ones(1024), torch.arange(2048.0)
    with warpcast.triton.device("a100") as gpu:
        run(tuned(restore_value=["y"]), y, x)
        run(tuned(), y.to("meta"), x.to("meta"))
    assert torch.equal(y, 1 + x[::2] / 2)
    assert gpu.launches[0].time_us == gpu.launches[1].time_us


def test_the_readmes_example_runs(tmp_path: Path) -> None:
    readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    (tmp_path / "example.py").write_text(readme.split("```python\n")[1].split("```")[0])
    names = runpy.run_path(str(tmp_path / "example.py"))
    assert names["double"].best_config.kwargs["BLOCK"] > 128
    assert names["gpu"].launches[-1].traffic.dram_read_bytes == pytest.approx(2 * names["n"], rel=0.05)


def test_a_gpu_that_triton_lacks_is_refused() -> None:
    with pytest.raises(warpcast.InputError, match="from 8.0 to 9.0"):
        warpcast.triton.device("t4")
