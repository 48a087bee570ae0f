import os
import shutil
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def examples() -> Path:
    return Path(__file__).parents[2] / "traces" / "examples"


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("WARPCAST_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def nvcc() -> None:
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc")


@pytest.fixture
def fake_gpu(monkeypatch: pytest.MonkeyPatch) -> Path:
    """An H200 on which every kernel takes about 10 µs from cold."""
    library = Path(os.environ.get("WARPCAST_BUILD", "build"), "tests", "libfake_nvidia.so").absolute()
    if not library.exists():
        pytest.skip("needs the build of the C++ tests")
    for variable in "WARPCAST_LIBCUDA", "WARPCAST_LIBNVML", "WARPCAST_LIBCUPTI":
        monkeypatch.setenv(variable, str(library))
    return library
