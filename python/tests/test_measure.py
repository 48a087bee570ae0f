import subprocess
import sys
from pathlib import Path

import pytest
import warpcast

SKETCH = warpcast.Source("param n = 32; global f32 a[n]; load a[lane]")


@pytest.mark.usefixtures("fake_gpu")
def test_a_measurement_can_be_validated() -> None:
    stages: list[str] = []
    measured = warpcast.measure(SKETCH, counters=False, progress=lambda now: stages.append(now.activity))
    assert (measured.device, measured.samples, stages[-1]) == ("Imitation H200", 9, "timing")
    live = warpcast.validate(SKETCH, counters=False, outputs=False)
    assert warpcast.validate(SKETCH, measured=measured).results == live.results
    assert (live.gpu, live.results[0].measured_us) == ("h200", measured.time_us)
    assert [row.measured_us for row in warpcast.sweep(SKETCH, {"n": [32, 64]}, measure=True)] == [measured.time_us] * 2


def test_measuring_works_after_the_caller_has_used_the_gpu(fake_gpu: Path) -> None:
    script = f"""
import ctypes, warpcast
assert ctypes.CDLL({str(fake_gpu)!r}).cuInit(0) == 0
print(warpcast.measure(warpcast.{SKETCH!r}, counters=False).device)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "Imitation H200\n"


@pytest.mark.usefixtures("fake_gpu")
def test_errors_come_back_from_the_worker(monkeypatch: pytest.MonkeyPatch) -> None:
    with pytest.raises(warpcast.InputError, match="no parameter 'm'"):
        warpcast.measure(SKETCH, defines={"m": 1})
    monkeypatch.setenv("FAKE_GPU_ABSENT", "1")
    with pytest.raises(warpcast.MissingError, match="no GPU"):
        warpcast.measure(SKETCH)
