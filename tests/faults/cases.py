"""The faults that are planted, and what the report must say of each."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple


class Fault(NamedTuple):
    cause: str
    culprit: str  # a regular expression
    planted: str  # a measure of planted.py, or else the name of the job's notes
    where: str = ""  # these two are regular expressions as well
    advice: str = ""


@dataclasses.dataclass(frozen=True)
class Case:
    job: str  # the arguments of its program
    faults: tuple[Fault, ...] = ()  # with none, the job is device-bound
    neighbour: str | None = None  # of programs/neighbour.py
    peer: str | None = None  # the arguments of a second job
    cpu_quota: float | None = None
    memory_mb: int | None = None
    forwarder_us: int | None = None
    program: str = "job.py"
    has_own_network: bool = False


def _stall(name: str, cause: str, culprit: str, memory_mb: int | None = None) -> Case:
    return Case(f"{name}:20", (Fault(cause, culprit, name),), memory_mb=memory_mb)


def _wait(job: str, cause: str, culprit: str, where: str, advice: str = "") -> Case:
    """The first word names the stall, and `where` the function that suffers it."""
    return Case(job, (Fault(cause, culprit, job.split(":", maxsplit=1)[0], rf"^{where} ", advice),))


def _held_server(way: str, culprit: str, advice: str) -> Case:
    return Case(way, (Fault("input", culprit, "wait", "^wait_for ", advice),), program="serving.py")


def _quiet_server(job: str) -> Case:
    return Case(job, program="serving.py")


def _both(first: str, second: str, options: str = "") -> Case:
    faults = CASES[first].faults + CASES[second].faults
    return Case(f"{faults[0].planted}:30 {faults[1].planted}:12 {options}", faults)


def _rival(culprit: str) -> tuple[Fault]:
    return (Fault("preempted", culprit, "long_gaps"),)


# With little lead over the device, so that any delay shows.
_TIGHT = "--host-us 400 --device-us 500"
_LOADER = r"^loader \(pid \d+\)"
_HOLDER = r"^metrics \(own thread \d+\)"
_GIL = (Fault("gil", r"^tokenizer \(own thread.*itself busy in compute ", "long_gaps"),)
_TRACKER = r"^socket to 127\.0\.0\.1 port \d+, waiting for mlflow_server \(pid \d+\), itself "
_ENGINE = r"^EngineCore \(pid \d+\), itself "
_BUSY_ENGINE = f"{_ENGINE}busy in .*fill_grammar_masks"
_OWN_WORK = "work between launches"
_QUOTA = (Fault("throttled", r"fault-pod-\d+$", "long_gaps"),)

CASES = {
    "hog": Case(f"{_TIGHT} --bind main", _rival(r"^hog \(pid"), neighbour="hog"),
    "hog_under_taskset": Case(f"{_TIGHT} --bind all", _rival(r"^hog \(pid"), neighbour="hog"),
    "roaming": Case(f"roam {_TIGHT} --bind main", _rival("^logshipper"), neighbour="logshipper"),
    "noisy_daemon": Case(
        f"{_TIGHT} --bind dispatch", _rival(r"^logshipper \(pid"), neighbour="logshipper"
    ),
    "daemon": Case("daemon:20 --bind main", (Fault("preempted", "^logshipper", "daemon"),)),
    "shared_core": Case(
        f"{_TIGHT} --bind main",
        _rival("an NPU job"),
        peer="python_code:50 --bind main --sync never --device-us 10 --seconds 5",
    ),
    "omp_pool": Case(f"spinning_pool {_TIGHT} --bind all", _rival(r"^omp_worker \(own thread")),
    "quota": Case(_TIGHT, _QUOTA, cpu_quota=0.3),
    "quota_and_pool": Case(f"spinning_pool {_TIGHT} --bind main", _QUOTA, cpu_quota=0.5),
    "softirq": Case(
        f"{_TIGHT} --bind dispatch",
        (Fault("interrupts", "softirq", "long_gaps"),),
        neighbour="flood",
    ),
    "page_faults": _stall("page_faults", "memory", "page faults"),
    "reclaim": _stall("reclaim", "memory", "reclaim", memory_mb=48),
    "fsync": _stall("fsync", "io", r"checkpoint\.pt"),
    "read_file": _stall("read_file", "io", r"shard\.bin"),
    "file_lock": _stall("file_lock", "io", r"cache\.lock.*indexer"),
    "log_pipe": _stall("log_pipe", "io", "pipe.*log_reader"),
    "log_socket": _stall("log_socket", "io", "socket.*log_reader"),
    "loader": _stall("loader", "input", f"{_LOADER}.*sleep"),
    "loader_on_pipe": _stall("loader_on_pipe", "input", _LOADER),
    "loader_on_tcp": _stall("loader_on_tcp", "input", _LOADER),
    "loader_with_relay": _stall("loader_with_relay", "input", _LOADER),
    "loader_on_one_core": _stall("loader_on_one_core", "input", f"{_LOADER}.*preempted: loader"),
    "loader_behind_lock": _stall("loader_behind_lock", "input", _LOADER),
    "loader_on_disk": _stall("loader_on_disk", "input", rf"{_LOADER}.*io: .*checkpoint\.pt"),
    "loader_preempted": _stall("loader_preempted", "input", f"{_LOADER}.*preempted: logshipper"),
    "loader_in_pool": _stall("loader_in_pool", "input", _LOADER),
    "subcommand": _stall("subcommand", "input", r"\(pid \d+\).*sleep"),
    # The long gaps hold the step's own work too, so that is kept small.
    "gil_under_taskset": Case("python_thread --bind all --host-us 30", _GIL),
    "gil": Case("python_thread --host-us 30", _GIL),
    "python_lock": _stall("python_lock", "lock", _HOLDER),
    "pthread_mutex": _stall("pthread_mutex", "lock", _HOLDER),
    "condition": _stall("condition", "host_code", _HOLDER),
    "gc": _stall("collect", "gc", "generation 2"),
    "sleep": _stall("sleep", "sleep", "sleep"),
    "timed_wait": _stall("timed_wait", "sleep", "sleep"),
    "hidden_syncs": Case(
        "--sync launch --host-us 2000 --device-us 3000", (Fault("sync", "Synchronize", "all"),)
    ),
    "copy": _stall("copy", "copy", "rtMemcpy"),
    "alloc": _stall("allocate", "alloc", "rtMalloc"),
    "compile": Case("new_shape:20", (Fault("compile", "aclopCompile", "compile"),)),
    "forwarder": Case("", (Fault("forwarder", "forwarder", "undelivered"),), forwarder_us=10_000),
    # These two are bound, or a spinning acl_thread may share the main thread's CPU and preempt it.
    "graph_update": Case(
        "--graph-updates --host-us 1500 --bind main", (Fault("graph_update", "", "updates"),)
    ),
    "launch_bound": Case(
        "--host-us 200 --device-us 5 --sync never --bind main", (Fault("host_code", ".", "all"),)
    ),
    "healthy": Case("--device-us 3000"),
    "healthy_with_native_thread": Case("native_thread --device-us 3000"),
    "hidden_sleep": Case("sleep:15 --hide --device-us 4000"),
    "hidden_gc": Case("collect:10 --hide --device-us 6000"),
    "hidden_loader": Case("loader:15 --hide --device-us 4000"),
    "hidden_daemon": Case("daemon:15 --hide --device-us 4000 --bind main"),
    "more_device_work": Case("--all-reduce --device-us 2500", peer="--all-reduce"),
}
WAITS = {
    "loader_on_socket": _wait(
        "loader_on_socket:100 --sync launch --seconds 1",
        "input",
        "^batch_maker .*sleep.* make_batch",
        "next_batch",
        r"a step ahead\.$",
    ),
    "tracker_each_step": _wait(
        "tracker:20", "io", f"{_TRACKER}busy in .*store_metrics", "log_metrics", "its own request"
    ),
    "tracker_now_and_then": _wait(
        "slow_tracker:250 --seconds 1", "io", f"{_TRACKER}held up by sleep", "log_metrics"
    ),
    "tracker_of_a_server": _wait(
        "slow_tracker:250 --seconds 1 --infer", "io", _TRACKER, "log_metrics"
    ),
    "name_lookup": dataclasses.replace(
        _wait("name_lookup:20", "io", r"127\.0\.0\.1 port 53, waiting for resolver", "find_store"),
        has_own_network=True,
    ),
    "command_in_the_loop": _wait(
        "status_command:40", "input", r"^git \(pid", "current_commit", "starts that process"
    ),
    "kernel_compiler": _wait(
        "kernel_compiler:60", "compile", "^bishengir-compi", "compile_for_new_shape", "Warm up"
    ),
    "progress_bar": _wait("progress_bar:40", "io", r"^/dev/pts/\d+", "show_progress"),
    "greenlets": _wait("greenlets:20", "host_code", ".", "augment", _OWN_WORK),
    "openmp_barrier": _wait(
        "openmp_barrier:20", "host_code", r"^omp_worker \(own thread", "parallel_sort"
    ),
    "yielding_barrier": _wait(
        "yielding_barrier:20", "host_code", r"^omp_worker \(own thread", "parallel_sort"
    ),
    "tokenizer_pool": _wait(
        "tokenizer_pool:30", "host_code", "own thread.*busy", "collate", "a loader's workers"
    ),
    "optimizer_on_cpu": _wait(
        "optimizer_on_cpu:40 --device-us 3000",
        "host_code",
        "deflate|libz",
        "cpu_adam_step",
        f"{_OWN_WORK}.*A sync just before it exposed",
    ),
    "version_check": _wait(
        "version_check:20 --infer", "host_code", ".", "kernel_is_new_enough", _OWN_WORK
    ),
    "pickled_checkpoint": _wait("pickled_checkpoint:20", "host_code", ".", "save_state", _OWN_WORK),
    "mapped_dataset": Case(
        "mapped_dataset:20",
        (
            Fault(
                "io",
                r"/tokens\.arrow \(major faults\)",
                "major_faults",
                "^next_batch ",
                "mapped file",
            ),
        ),
    ),
    "smaps_monitor": _wait(
        "smaps_monitor:0",
        "memory",
        "^the address-space lock, held by proc_exporter .* read_memory_use",
        "scratch_buffer",
        "smaps",
    ),
    "fork_each_epoch": _wait(
        "fork_each_epoch:0", "memory", "^forking and ending", "restart_loaders", "workers alive"
    ),
    "logging_lock": _wait(
        "logging_lock:20", "lock", r"^statistics \(own.*waiting for log_reader", "log_loss"
    ),
    "item_in_each_layer": Case(
        "--sync launch --host-us 500 --device-us 1000",
        (Fault("sync", "Synchronize", "all", r"\(npu\.py:", r"\.item\(\)"),),
    ),
    "engine_over_shm": _held_server("busy_engine", _BUSY_ENGINE, r"a step ahead\.$"),
    "engine_over_naps": _held_server("busy_engine_with_naps", _BUSY_ENGINE, r"a step ahead\.$"),
    "engine_gc_over_shm": _held_server("collecting_engine", f"{_ENGINE}held up by gc", "gc.freeze"),
    "front_behind_engine": _held_server(
        "busy_front", f"{_ENGINE}waiting for APIServer .*busy in .*apply_chat_template", "was busy"
    ),
    "quiet_server_polls": _quiet_server("quiet_polls --tokens 8"),
    "quiet_server_naps": _quiet_server("quiet_polls_with_naps --tokens 8"),
    "quiet_server_behind_asyncio": _quiet_server("quiet_event_loop --tokens 8"),
    "quiet_server_behind_zeromq": _quiet_server("quiet_front --tokens 8"),
    "quiet_embedding_server": _quiet_server("quiet_listener --last Mean --seconds 1.5"),
    "loader_on_new_connections": _wait(
        "shared_batches:20", "input", "^pt_data_worker .*sleep", "next_batch"
    ),
}
CASES |= WAITS | {
    "loader+fsync": _both("loader", "fsync"),
    "fsync+loader": _both("fsync", "loader"),
    "daemon+sleep": _both("daemon", "sleep", "--bind main"),
    "sleep+daemon": _both("sleep", "daemon", "--bind main"),
    "lock+page_faults": _both("python_lock", "page_faults"),
    "gc+copy": _both("gc", "copy"),
}
