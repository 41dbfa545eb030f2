"""The main job on a simulated NPU, for scripts/demo.sh."""

import subprocess
import sys

from sim.harness import Host, Job
from sim.product import PRODUCT

# 5 ms of host code and 30 ms of device work, after a 20 ms sleep that opens each step.
JOB = ["--step-ms", 5, "--device-us", 300, "--stall-ms", 20]
TORCH_JOB = ["--device-us", 100, "--load-ms", 60]


def start_light_job(host: Host) -> Job:
    job = host.start("train", *JOB, task_queue=0)
    job.wait_for_steps(1)
    print(f"A simulated job that sleeps 20 ms in each step is running as pid {job.pid}.\n")
    return job


def start_torch_job(host: Host) -> Job:
    print("Starting torch_npu; the first time, it is installed too.", flush=True)
    job = host.start("torch_train", *TORCH_JOB)
    job.wait_for_steps(5)
    print(f"A transformer whose loader takes 60 ms a batch is training as pid {job.pid}.\n")
    return job


def main() -> int:
    with Host() as host:
        job = start_torch_job(host) if "--torch-npu" in sys.argv else start_light_job(host)
        print(f"$ sudo msprof-bpf record -p {job.pid} --active 1", flush=True)
        command = [PRODUCT, "record", "-p", job.pid, "--active", 1, "-o", host.folder]
        return subprocess.run([*map(str, command + host.driver_options)], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
