"""Starts simulated hosts and jobs, and records them. Needs root; does not need pytest.

For example:

    with Host("910B") as host:
        job = host.start("train", "--steps", 20, gate=True)
        result = host.record("-p", job.pid, release=[job])
        assert result.job["submissions"] == job.truth().submissions
"""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from sim import mindspore, torch_npu
from sim.counters import Counters
from sim.product import Result, Run
from sim.system import BUILD, TIMEOUT, mount_tmpfs, spawn, threads_of, unmount, wait_until
from sim.truth import Truth, read_header, request_stop

_USUAL_MODE_AND_DEPTH = {"910B": ("uio_t", 2048), "950": ("uio_d", 2049), "310P": ("uio_d", 2048)}
# The releases of the driver and of CANN that go together.
GENERATIONS = {"8.5": ("8.5", "8.5"), "9.x": ("9.0", "9.x")}
# For the setting `executors`.
OPAQUE, BUILT, CACHED = range(3)


def _setting(variable: str) -> Any:
    return dataclasses.field(default=None, metadata={"variable": variable})


@dataclasses.dataclass
class Settings:
    """How a job's libraries behave. docs/testing.md gives meanings and defaults."""

    task_queue: int | None = _setting("TASK_QUEUE_ENABLE")
    release_thread: bool | None = _setting("NPU_SIM_RELEASE_THREAD")
    dispatch_us: int | None = _setting("NPU_SIM_DISPATCH_US")
    device: int | None = _setting("NPU_SIM_DEVICE")
    logical_device: int | None = _setting("NPU_SIM_LOGICAL_DEVICE")
    first_task_id: int | None = _setting("NPU_SIM_FIRST_TASK_ID")
    forwarder_us: int | None = _setting("NPU_SIM_FORWARDER_US")
    blocking_sync: bool | None = _setting("NPU_SIM_BLOCKING_SYNC")
    fast_launch: bool | None = _setting("NPU_SIM_FAST_LAUNCH")
    executors: int | None = _setting("NPU_SIM_EXECUTORS")
    rank: int | None = _setting("RANK")
    world_size: int | None = _setting("WORLD_SIZE")
    group: int | None = _setting("NPU_SIM_GROUP")

    def environment(self) -> dict[str, str]:
        return {
            field.metadata["variable"]: str(int(value))
            for field in dataclasses.fields(self)
            if (value := getattr(self, field.name)) is not None
        }


class Job:
    """A simulated job. Start it with start(), or have something else run `command`."""

    def __init__(
        self, folder: Path, argv: Sequence[object], environment: Mapping[str, str], gate: bool
    ) -> None:
        folder.mkdir()
        self._orders, self._runs = folder / "orders", 1
        self._truth, self._gate, self._log = folder / "truth", folder / "gate", folder / "log"
        self._process: subprocess.Popen[str] | None = None
        self._gate_fd: int | None = None
        self._truth.touch()
        self._truth.chmod(0o666)
        environment = {**environment, "NPU_SIM_TRUTH": str(self._truth)}
        environment["NPU_SIM_ORDERS"] = str(self._orders)
        if gate:
            os.mkfifo(self._gate)
            self._gate.chmod(0o644)
            environment["NPU_SIM_GATE"] = str(self._gate)
        assignments = (f"{name}={value}" for name, value in environment.items())
        self.command = ["env", *assignments, *map(str, argv)]

    def start(self, wrapper: Sequence[object] = (), user: int | None = None) -> None:
        """Returns once the libraries are loaded and the queues are made."""
        self.launch(wrapper, user)
        self.wait_until_ready()

    def launch(self, wrapper: Sequence[object] = (), user: int | None = None) -> None:
        """Returns at once, for ranks that get ready only together."""
        with self._log.open("w") as log:
            self._process = spawn(
                [*wrapper, *self.command],
                stdout=log,
                stderr=log,
                cwd=self._log.parent,
                user=user,
                group=user,
                extra_groups=None if user is None else [],
                start_new_session=True,
            )

    def wait_until_ready(self) -> None:
        self._wait_for(lambda: read_header(self._truth).ready, "the job to be ready")

    @property
    def process(self) -> subprocess.Popen[str]:
        if not self._process:
            raise RuntimeError("the harness did not start this job")
        return self._process

    @property
    def pid(self) -> int:
        """The host's id of the process that uses the NPU; `process` may be its ancestor."""
        return read_header(self._truth).pid

    @property
    def output(self) -> str:
        return self._log.read_text()

    @property
    def submissions(self) -> int:
        return read_header(self._truth).submissions

    def truth(self) -> Truth:
        return Truth(self._truth)

    def release(self) -> None:
        """Opens the gate."""
        if self._gate_fd is None:
            self._gate_fd = os.open(self._gate, os.O_RDWR)

    def tell(self, *arguments: object) -> None:
        """Gives torch_train its next run. An endless run ends at that.

        Ranks may then end theirs some steps apart, so only another endless run can follow.
        """
        self._wait_for(lambda: not self._orders.exists(), "the job to take its last orders")
        draft = self._orders.with_suffix(".draft")
        draft.write_text(" ".join(map(str, arguments)))
        draft.rename(self._orders)
        self._runs += 1

    def _wait_for(self, condition: Callable[[], object], what: str) -> None:
        wait_until(lambda: condition() or (self._process and self.process.poll() is not None), what)
        if not condition():
            raise RuntimeError(f"the job ended while waiting for {what}:\n{self.output}")

    def wait_for_submissions(self, count: int) -> None:
        self._wait_for(lambda: self.submissions >= count, f"{count} submissions")

    def wait_for_steps(self, count: int) -> None:
        self._wait_for(lambda: len(self.truth().steps) >= count, f"{count} steps")

    def wait_for_run_to_start(self) -> None:
        """The one that it was last told."""
        self._wait_for(lambda: len(self.truth().notes["run_start"]) >= self._runs, "a run to start")

    def wait_for_run_to_end(self) -> None:
        self._wait_for(lambda: len(self.truth().notes["run"]) >= self._runs, "a run to end")

    def launch_rate(self, seconds: float) -> float:
        """Submissions a second, over the next `seconds`."""
        before, start = self.submissions, time.monotonic()
        time.sleep(seconds)
        return (self.submissions - before) / (time.monotonic() - start)

    def wait(self, timeout: float = TIMEOUT) -> Truth:
        """Waits for the job to end well."""
        if self.process.wait(timeout):
            raise RuntimeError(f"the job ended with {self.process.returncode}:\n{self.output}")
        return self.truth()

    def stop(self) -> Truth:
        """Lets the job finish its step and end."""
        request_stop(self._truth)
        return self.wait()

    def terminate(self) -> Truth:
        """Ends the job at once, even a hung one."""
        os.kill(self.pid, signal.SIGTERM)
        self.process.wait(TIMEOUT)
        return self.truth()

    def close(self) -> None:
        if self._process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        if self._gate_fd is not None:
            os.close(self._gate_fd)


class Host:
    """A driver and a private copy of the vendor's libraries, which any user can reach.

    `generation` is one of GENERATIONS. `driver` ("8.5", "9.0") and `cann` ("8.5", "9.x") each
    override their half of it.
    `libraries` names a variant: "endbr" (branch protection) or "hidden" (no send symbols).
    Closing the host ends its jobs and recordings, and removes its files and captures.
    """

    def __init__(
        self,
        chip: str = "910B",
        *,
        mode: str | None = None,
        depth: int | None = None,
        devices: int = 8,
        libraries: str | None = None,
        generation: str = "9.x",
        driver: str | None = None,
        cann: str | None = None,
    ) -> None:
        usual_driver, usual_cann = GENERATIONS[generation]
        self.driver_release, self.cann_release = driver or usual_driver, cann or usual_cann
        drivers, canns = zip(*GENERATIONS.values(), strict=True)
        if self.driver_release not in drivers or self.cann_release not in canns:
            raise ValueError(f"the simulator plays the drivers {drivers} and CANN {canns}")
        usual_mode, usual_depth = _USUAL_MODE_AND_DEPTH[chip]
        self._serials = itertools.count()
        self._cleanup = contextlib.ExitStack()
        with self._cleanup:
            self.folder = Path(tempfile.mkdtemp(prefix="npu-sim-"))
            self._cleanup.callback(self.folder.rmdir)
            mount_tmpfs(self.folder)
            self._cleanup.callback(unmount, self.folder)
            self._install(libraries)
            self._start_driver(chip, mode or usual_mode, depth or usual_depth, devices)
            self._cleanup = self._cleanup.pop_all()  # success: keep it all until close()
        self.ascend_root = self.folder / "Ascend"
        self.counters = Counters(self.folder)
        self.procfs = self.folder / "driver" / "proc"
        self.driver_options = ["--ascend-root", self.ascend_root, "--driver-procfs", self.procfs]

    def _install(self, libraries: str | None) -> None:
        built = BUILD / "tests" / "sim"
        for part in ("Ascend", "lib", "bin"):
            shutil.copytree(built / part, self.folder / part)
        variants = [libraries] if libraries else []
        if self.cann_release == "8.5":
            variants.append("8.5-endbr" if libraries == "endbr" else "8.5")
        for name in variants:
            variant = built / "variants" / name / "Ascend"
            shutil.copytree(variant, self.folder / "Ascend", dirs_exist_ok=True)
        if self.cann_release == "8.5":
            (self.folder / "Ascend/cann/lib64/libacl_rt.so").unlink()
        shutil.copytree(Path(__file__).parent / "jobs", self.folder / "jobs")

    def _start_driver(self, *arguments: object) -> None:
        self.driver = spawn(
            [self.folder / "bin" / "npu-driver", self.folder, *arguments],
            stdout=subprocess.PIPE,
            env={**os.environ, "NPU_SIM_DRIVER": self.driver_release},
            start_new_session=True,
        )
        self._cleanup.enter_context(self.driver)
        self._cleanup.callback(self.driver.kill)
        if not self.driver.stdout or self.driver.stdout.readline() != "ready\n":
            raise RuntimeError("npu-driver did not start")

    def __enter__(self) -> Host:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    def split_cpus(self) -> tuple[list[object], list[object]]:
        """Wrappers for a job and for the recorder, which then never holds the job up."""
        first, *_, last = sorted(os.sched_getaffinity(0))
        for tid in threads_of(self.driver.pid):
            os.sched_setaffinity(tid, [first])
        return ["taskset", "--cpu-list", last], ["taskset", "--cpu-list", first]

    def script(self, body: str) -> Path:
        """Writes a Python job for start(). It may be indented, and has `npu` and `time`."""
        path = self.folder / f"script{next(self._serials)}.py"
        path.write_text(f"import time\nimport npu\n{textwrap.dedent(body)}")
        return path

    def _program(self, program: str | Path, python: str | Path) -> list[object]:
        if isinstance(program, Path):
            return [python, program] if program.suffix == ".py" else [program]
        script = self.folder / "jobs" / f"{program}.py"
        return [python, script] if script.exists() else [self.folder / "bin" / f"npu-{program}"]

    def prepare(
        self,
        program: str | Path,
        *arguments: object,
        gate: bool = False,
        python: str | Path = sys.executable,
        real_torch: bool = False,
        real_mindspore: bool = False,
        env: Mapping[str, str] | None = None,
        **settings: Any,
    ) -> Job:
        """A job that is not started yet, as `record -- CMD` needs.

        `program` is "train", "loop", "replay", "server", "sink", "torch_train", or the Path of your
        own. With `real_torch`, which "torch_train" implies, it runs on the vendor's torch_npu.
        With `real_mindspore`, which "mindspore_train" implies, it runs on MindSpore. A host runs
        only one of the two. `settings` are the fields of Settings.
        """
        cann = {}
        if real_torch or program == "torch_train":
            python = torch_npu.python()
            cann = torch_npu.install(self.ascend_root / "cann", self.cann_release)
        elif real_mindspore or program == "mindspore_train":
            python, settings = mindspore.python(), {"executors": BUILT, **settings}
            cann = mindspore.install(self.ascend_root / "cann", self.cann_release)
        environment = {
            **cann,
            "NPU_SIM_HOST": str(self.folder),
            "PYTHONPATH": str(self.folder / "jobs"),
            **Settings(**settings).environment(),
            **(env or {}),
        }
        argv = [*self._program(program, python), *arguments]
        job = Job(self.folder / f"job{next(self._serials)}", argv, environment, gate)
        self._cleanup.callback(job.close)
        return job

    def start(
        self,
        program: str | Path,
        *arguments: object,
        wrapper: Sequence[object] = (),
        user: int | None = None,
        **options: Any,
    ) -> Job:
        """Prepares and starts a job, under a `wrapper` such as taskset or unshare."""
        job = self.prepare(program, *arguments, **options)
        job.start(wrapper, user)
        return job

    def start_recording(
        self, *arguments: object, capture: Path | None = None, procfs: bool = True, **options: Any
    ) -> Run:
        """Runs `record`, and returns once its probes are live or it has ended.

        Without `procfs`, the driver's queue state is absent.
        """
        capture = capture or self.folder / f"capture{next(self._serials)}.msbpf"
        queues = self.procfs if procfs else self.folder / "lib"
        located = ("--ascend-root", self.ascend_root, "--driver-procfs", queues)
        run = Run(
            "record", *located, "-o", capture, "--verbose", *arguments, capture=capture, **options
        )
        self._cleanup.callback(run.kill)
        run.wait_for_line("Recording")
        return run

    def record(
        self,
        *arguments: object,
        release: Iterable[Job] = (),
        timeout: float = TIMEOUT,
        **options: Any,
    ) -> Result:
        """Records to the end, opening the gates of `release` once the probes are live."""
        run = self.start_recording(*arguments, **options)
        for job in release:
            job.release()
        return run.wait(timeout)
