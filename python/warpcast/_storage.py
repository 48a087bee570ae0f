"""The allocations that tensors are views of. Each becomes one buffer on the simulated GPU."""

import ctypes
from collections.abc import Hashable
from typing import Any


def _memory_at(address: int, size: int, owner: object) -> memoryview:
    raw: Any = (ctypes.c_char * size).from_address(address)
    raw.owner = owner
    return memoryview(raw).cast("B")


class Storage:
    """Holds no data. Storages with equal keys are the same allocation."""

    holds_data = False

    def __init__(self, size: int, key: Hashable = None) -> None:
        self.size = size
        self.key = key or object()

    def read(self) -> memoryview:
        """The bytes, on the host. After changing them, call `commit`."""
        return memoryview(b"")

    def commit(self) -> None:
        pass


class HostStorage(Storage):
    holds_data = True

    def __init__(self, address: int, size: int, owner: object, read_only: bool = False) -> None:
        super().__init__(size, (address, size))
        memory = _memory_at(address, size, owner) if size else memoryview(bytearray())
        self._memory = memory.toreadonly() if read_only else memory

    @staticmethod
    def copy_of(data: bytes | memoryview) -> "HostStorage":
        copy = (ctypes.c_char * len(data)).from_buffer_copy(data)
        return HostStorage(ctypes.addressof(copy), len(data), copy)

    def read(self) -> memoryview:
        return self._memory

    def __reduce__(self) -> tuple[Any, ...]:
        return HostStorage.copy_of, (bytes(self._memory),)


class DeviceStorage(Storage):
    """PyTorch's, on a real GPU. It is downloaded only if its contents matter."""

    holds_data = True

    def __init__(self, storage: Any) -> None:
        super().__init__(storage.nbytes(), (storage.device, storage.data_ptr()))
        self._storage = storage
        self._downloaded: Any = None

    def read(self) -> memoryview:
        self._downloaded = self._storage.cpu()
        return _memory_at(self._downloaded.data_ptr(), self.size, self._downloaded)

    def commit(self) -> None:
        self._storage.copy_(self._downloaded)


def torch_storage(tensor: Any) -> Storage:
    storage = tensor.untyped_storage()
    if storage.device.type == "meta":
        return Storage(storage.nbytes(), storage)
    if storage.device.type == "cpu":
        return HostStorage(storage.data_ptr(), storage.nbytes(), storage)
    return DeviceStorage(storage)


def numpy_storage(array: Any) -> tuple[Storage, int]:
    """The allocation of the array that this is a view of, and the view's offset in it."""
    root = array
    while hasattr(getattr(root, "base", None), "__array_interface__"):
        root = root.base
    if not hasattr(root, "strides"):
        root = array
    start, read_only = array.__array_interface__["data"]
    reaches = [(size - 1) * stride for size, stride in zip(root.shape, root.strides)]
    low = root.__array_interface__["data"][0] + sum(reach for reach in reaches if reach < 0)
    size = sum(map(abs, reaches)) + root.itemsize if root.size else 0
    return HostStorage(low, size, root, read_only), start - low
