import numpy
import pytest

pytest.importorskip("kernel_tuner")

import warpcast.kernel_tuner
from kernel_tuner import tune_kernel

SOURCE = """
__constant__ float factor[1];
__global__ void scale(float* y, const float* x, int n) {
  extern __shared__ float staged[];
  const int i = blockIdx.x * block_size_x + threadIdx.x;
  staged[threadIdx.x] = x[i];
  __syncthreads();
  if (i < n) y[i] += factor[0] * staged[threadIdx.x];
}"""
SIZE = 1 << 14
X = numpy.arange(SIZE, dtype="f4")


def tune(sizes: list[int], answer: numpy.ndarray) -> list[dict]:
    return tune_kernel(
        "scale",
        SOURCE,
        SIZE,
        [numpy.ones(SIZE, "f4"), X, numpy.int32(SIZE)],
        {"block_size_x": sizes},
        cmem_args={"factor": numpy.array([3], "f4")},
        smem_args={"size": lambda chosen: 256 * chosen["block_size_x"]},
        answer=[answer, None, None],
        quiet=True,
    )[0]


@pytest.mark.usefixtures("nvcc")
def test_times_are_predictions_and_what_does_not_fit_is_skipped() -> None:
    with warpcast.kernel_tuner.device("a100") as launches:
        refused, fitting = tune([1024, 64], 1 + 3 * X)
    assert "__error__" in refused
    assert (launches[-1].launch.block, launches[-1].cache) == ([64, 1, 1], "warm")
    assert fitting["time"] == pytest.approx(launches[-1].time_us / 1000)


@pytest.mark.usefixtures("nvcc")
@pytest.mark.filterwarnings("ignore")
def test_a_wrong_answer_is_caught(tmp_path: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)  # Kernel Tuner leaves the failing source behind
    with warpcast.kernel_tuner.device("a100"), pytest.raises(RuntimeError, match="verification failed"):
        tune([64], 3 * X)
