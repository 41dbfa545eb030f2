"""What simulated Python jobs are written on: a thin layer over libtorch_npu.so (torch/npu.h).

    import npu

    npu.init()
    matmul = npu.Operator("aclnnMatmul", device_us=100)
    for _ in npu.steps(20):
        npu.host_work(50)
        matmul()
        npu.synchronize()

Nothing is loaded before init(). Works on CPython 3.9 and later, with the standard library alone.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import itertools
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from ctypes import c_bool, c_char_p, c_int, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any, NamedTuple

HANG = math.inf
"""A device time: the task never ends."""

_NEVER_NS = 1 << 62
_KINDS = ("cube", "vector", "ffts_plus")
_ROUTES = ("aclnn", "generated", "aclop", "aclop_v2", "direct")
_COLLECTIVES = (
    "all_reduce",
    "reduce_scatter",
    "all_gather",
    "broadcast",
    "reduce",
    "all_to_all",
    "send",
    "receive",
)
_HCCL_TYPES = {"int8": 0, "float16": 3, "float32": 4, "int64": 5, "bfloat16": 11}
_DIRECTIONS = ("h2h", "h2d", "d2h", "d2d")
_CORES = {"AI_CORE": 0, "AI_CPU": 1, "AI_VECTOR_CORE": 2, "MIX_AIC": 4, "MIX_AIV": 5}
_TYPES = {"FLOAT": 0, "FLOAT16": 1, "INT8": 2, "INT32": 3, "UINT8": 4, "INT64": 9, "DOUBLE": 11}
_TYPES |= {"BOOL": 12, "DT_BF16": 27, "DT_UNDEFINED": 28}
_FORMATS = {"NCHW": 0, "ND": 2, "NC1HWC0": 3, "FRACTAL_NZ": 29, "NCL": 47, "NULL": 0}
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "npu_init": (None, c_uint32),
    "npu_operator": (c_void_p, c_char_p, c_char_p, c_int, c_uint32),
    "npu_set_kernels": (None, c_void_p, c_uint32),
    "npu_route": (None, c_void_p, c_int),
    "npu_describe": (None, c_void_p, c_char_p, c_char_p, c_uint32, c_uint32, c_uint32),
    "npu_add_tensor": (None, c_void_p, c_bool, c_uint32, c_uint32, c_void_p, c_uint32),
    "npu_add_attribute": (None, c_void_p, c_char_p, c_void_p),
    "npu_capture": (None, c_void_p, c_void_p, c_uint32, c_uint32),
    "npu_graph": (c_void_p, c_uint32),
    "npu_launch": (None, c_void_p, c_uint32, c_uint64),
    "npu_compile": (None, c_void_p, c_uint64, c_bool),
    "npu_replay": (None, c_void_p, c_uint32, c_uint64),
    "npu_upload_async": (None, c_uint32, c_uint64),
    "npu_collective": (None, c_int, c_uint32, c_uint64),
    "npu_group": (c_void_p, c_uint32, c_uint32, c_uint32),
    "npu_collective_in": (None, c_void_p, c_int, c_int, c_uint32, c_uint64),
    "npu_copy": (None, c_uint32, c_uint64, c_int),
    "npu_malloc": (c_uint64, c_uint64),
    "npu_free": (None, c_uint64),
    "data_channel_new": (c_void_p, c_void_p, c_uint32, ctypes.c_size_t),
    "acltdtSendTensor": (c_int, c_void_p, ctypes.POINTER(c_uint64), c_int),
    "mstxMarkA": (None, c_char_p, c_void_p),
    "mstxRangeStartA": (c_uint64, c_char_p, c_void_p),
    "mstxRangeEnd": (None, c_uint64),
    "mstxDomainCreateA": (c_void_p, c_char_p),
    "mstxDomainMarkA": (None, c_void_p, c_char_p, c_void_p),
    "mstxDomainRangeStartA": (c_uint64, c_void_p, c_char_p, c_void_p),
    "mstxDomainRangeEnd": (None, c_void_p, c_uint64),
}
_TRUTH_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "plan_set_kernel_time": (None, c_uint64),
    "truth_mark_steps_by": (None, c_void_p),
    "session_spin": (None, c_uint64),
    "truth_note": (None, c_char_p, c_uint64, c_uint64),
    "truth_stop_requested": (c_bool,),
}

# Bytecode is slow to emulate, so there host_work() spends its time in slices of native code.
_EMULATED = "NPU_SIM_EMULATED" in os.environ
_SLICE_NS = 500_000

_lib: ctypes.CDLL
_spin_with_gil: Callable[[int], None]


def _ns(microseconds: float) -> int:
    return int(min(microseconds * 1000, _NEVER_NS))


def _load(library: str, signatures: dict[str, tuple[Any, ...]]) -> None:
    global _lib, _spin_with_gil  # noqa: PLW0603 (a process has one set of libraries)
    _lib = ctypes.CDLL(os.path.join(os.environ["NPU_SIM_HOST"], "lib", library))
    for name, (result, *arguments) in signatures.items():
        function = getattr(_lib, name)
        function.restype, function.argtypes = result, arguments
    _spin_with_gil = ctypes.PYFUNCTYPE(None, c_uint64)(("session_spin", _lib))


def init(streams: int = 1) -> None:
    """Loads the vendor libraries, opens the device and makes streams 0 to `streams` - 1."""
    _load("libtorch_npu.so", {**_SIGNATURES, **_TRUTH_SIGNATURES})
    _lib.npu_init(streams)


def load_truth() -> None:
    """In place of init(), where the real torch_npu drives the device: see torch_truth.py."""
    _load("libnpu_sim.so", _TRUTH_SIGNATURES)


def mark_steps_by(event: int | None) -> None:
    """With None, by the next event that is recorded."""
    _lib.truth_mark_steps_by(event)


def set_kernel_time(device_us: float) -> None:
    """Of each kernel that the real torch_npu launches from now on."""
    _lib.plan_set_kernel_time(_ns(device_us))


class Tensor(NamedTuple):
    """With the vendor's spellings. The format "NULL" is an optional one that is left out."""

    dims: Sequence[int]
    type: str = "FLOAT16"
    format: str = "ND"


class Operator:
    """Calling it launches it. Operators with the same `kernel` share a start address.

    `via` is its way to the runtime: see npu_route in torch/npu.h. libs/cust_opapi.c has the names
    that a "generated" one can have.
    """

    def __init__(
        self,
        name: str,
        device_us: float = 10,
        *,
        kernel: str | None = None,
        kind: str = "vector",
        sqes: int = 1,
        kernels: int = 1,
        via: str | None = None,
    ) -> None:
        identity = (kernel or name).encode()
        self._handle = _lib.npu_operator(name.encode(), identity, _KINDS.index(kind), sqes)
        _lib.npu_set_kernels(self._handle, kernels)
        if via:
            _lib.npu_route(self._handle, _ROUTES.index(via))
        self._device_ns = _ns(device_us)

    def __call__(self, device_us: float | None = None, stream: int = 0) -> None:
        device_ns = self._device_ns if device_us is None else _ns(device_us)
        _lib.npu_launch(self._handle, stream, device_ns)

    def describe(
        self,
        kernel_type: str,
        inputs: Sequence[Tensor],
        outputs: Sequence[Tensor],
        *,
        function: str | None = None,
        core: str = "AI_VECTOR_CORE",
        blocks: int = 24,
        mix_ratio: int = 0,
        attributes: Sequence[int | str] = (),
    ) -> Operator:
        """What the operator library then knows of its kernel, given the setting `executors`."""
        texts = kernel_type.encode(), (kernel_type if function is None else function).encode()
        _lib.npu_describe(self._handle, *texts, _CORES[core], blocks, mix_ratio)
        for is_output, tensors in enumerate((inputs, outputs)):
            for each in tensors:
                rank = len(each.dims)
                dims = None if each.format == "NULL" else (ctypes.c_int64 * (rank + 1))(*each.dims)
                numbers = _TYPES[each.type], _FORMATS[each.format]
                _lib.npu_add_tensor(self._handle, is_output, *numbers, dims, rank)
        for value in attributes:
            text, number = (value.encode(), 0) if isinstance(value, str) else (None, value)
            _lib.npu_add_attribute(self._handle, text, number)
        return self

    def compile(self, host_us: float, execute: bool = False) -> None:
        """Spends the time in aclopCompile or aclopCompileAndExecute, on the launching thread."""
        _lib.npu_compile(self._handle, _ns(host_us), execute)


class Graph:
    """A loaded graph. It owns a queue, which looks pending whenever it is parked."""

    def __init__(self, tasks: int = 100) -> None:
        self.handle = _lib.npu_graph(tasks)

    def replay(self, device_us: float = 0, stream: int = 0) -> None:
        _lib.npu_replay(self.handle, stream, _ns(device_us))


class CapturedGraph(Graph):
    """One whose kernels take their own times. Those that are described leave a record."""

    def __init__(self, operators: Sequence[Operator]) -> None:
        super().__init__(len(operators))
        self._ns = 0
        for task, operator in enumerate(operators):
            self._ns += operator._device_ns
            _lib.npu_capture(self.handle, operator._handle, task, self._ns)

    def __call__(self, stream: int = 0) -> None:
        _lib.npu_replay(self.handle, stream, self._ns)


class DataChannel:
    """Feeds a data-sunk graph: each replay then runs `steps` steps, one for each tensor."""

    def __init__(self, graph: Graph, steps: int, capacity: int) -> None:
        self._handle = _lib.data_channel_new(graph.handle, steps, capacity)

    def send(self, device_us: float) -> None:
        """Blocks while the channel is full."""
        _lib.acltdtSendTensor(self._handle, c_uint64(_ns(device_us)), -1)


def collective(device_us: float, which: str = "all_reduce", stream: int = 0) -> None:
    """Starts to run once all $WORLD_SIZE ranks have reached it."""
    _lib.npu_collective(_COLLECTIVES.index(which), stream, _ns(device_us))


class Group:
    """A communicator of some ranks. Its number must differ from the world's, which is 1."""

    def __init__(self, number: int, members: Sequence[int]) -> None:
        self._handle = _lib.npu_group(number, len(members), members.index(int(os.environ["RANK"])))

    def __call__(self, which: str, count: int, dtype: str = "float16", stream: int = 0) -> None:
        """A collective, which takes 1 ns for each element."""
        numbers = _COLLECTIVES.index(which), _HCCL_TYPES[dtype]
        _lib.npu_collective_in(self._handle, *numbers, stream, count)


def record_event(stream: int = 0) -> None:
    _lib.npu_record_event(stream)


def wait_stream(stream: int, other: int) -> None:
    """Makes `stream` wait for all that `other` has been given so far."""
    record_event(other)
    _lib.npu_wait_event(stream, other)


def synchronize(stream: int | None = None) -> None:
    """Waits for one stream, or for the whole device."""
    if stream is None:
        _lib.npu_sync_device()
    else:
        _lib.npu_sync_stream(stream)


def synchronize_event(stream: int = 0) -> None:
    """Waits for the event last recorded on the stream."""
    _lib.npu_sync_event(stream)


def upload_async(device_us: float, stream: int = 0) -> None:
    _lib.npu_upload_async(stream, _ns(device_us))


def copy(size: int, direction: str = "h2d", stream: int = 0) -> None:
    """Syncs the stream, then blocks in the driver for 1 ms for each 20 MB."""
    _lib.npu_copy(stream, size, _DIRECTIONS.index(direction))


def item(stream: int = 0) -> None:
    """What tensor.item() does."""
    copy(4, "d2h", stream)


def malloc(size: int) -> int:
    """Blocks in the driver for 1 ms for each 64 MB."""
    return int(_lib.npu_malloc(size))


def free(address: int) -> None:
    _lib.npu_free(address)


@functools.cache
def mstx_domain(name: str) -> int:
    return int(_lib.mstxDomainCreateA(name.encode()))


def mstx_mark(text: str, domain: str | None = None) -> None:
    if domain:
        _lib.mstxDomainMarkA(mstx_domain(domain), text.encode(), None)
    else:
        _lib.mstxMarkA(text.encode(), None)


@contextlib.contextmanager
def mstx_range(text: str, domain: str | None = None) -> Iterator[None]:
    if domain is not None:
        handle = mstx_domain(domain)
        started = _lib.mstxDomainRangeStartA(handle, text.encode(), None)
        yield
        _lib.mstxDomainRangeEnd(handle, started)
    else:
        started = _lib.mstxRangeStartA(text.encode(), None)
        yield
        _lib.mstxRangeEnd(started)


def host_work(microseconds: float) -> None:
    """Runs Python code, holding the GIL."""
    end = time.monotonic_ns() + int(microseconds * 1000)
    while (left := end - time.monotonic_ns()) > 0:
        if _EMULATED:
            _spin_with_gil(min(left, _SLICE_NS))


def native_work(microseconds: float) -> None:
    """Runs native code, without the GIL."""
    _lib.session_spin(_ns(microseconds))


@contextlib.contextmanager
def note(name: str) -> Iterator[None]:
    """Writes the span into the truth, where tests find it in `truth.notes[name]`."""
    start = time.monotonic_ns()
    yield
    _lib.truth_note(name.encode(), start, time.monotonic_ns())


def burst(milliseconds: float, factor: float) -> None:
    """From now on and for so long, all memory and link rates are `factor` times as high."""
    start = time.monotonic_ns()
    with (Path(os.environ["NPU_SIM_HOST"]) / "bursts").open("a") as bursts:
        print(start, start + _ns(milliseconds * 1000), factor, file=bursts)


def port_trouble(kind: str, count: int) -> None:
    """The device's port counts so many more "roce_retries" or "pause_frames"."""
    with (Path(os.environ["NPU_SIM_HOST"]) / kind).open("a") as counts:
        print(os.environ.get("NPU_SIM_DEVICE", "0"), count, file=counts)


def gate() -> None:
    """Tells the harness that the job is ready, and waits if it was started with a gate."""
    _lib.truth_wait_at_gate()


def running() -> bool:
    """False once the harness has asked the job to stop."""
    return not _lib.truth_stop_requested()


def step_boundary() -> None:
    _lib.npu_step()


def steps(count: int | None = None) -> Iterator[int]:
    """Passes the gate, counts steps until told to stop, notes their boundaries, and syncs."""
    gate()
    step_boundary()
    for index in itertools.count() if count is None else range(count):
        if not running():
            break
        yield index
        step_boundary()
    synchronize()
