"""How close the device counters come to the simulator's truth, and what they cost.

sudo PYTHONPATH=tests python3 tests/bench/counters.py
"""

import time

from sim.harness import Host
from sim.system import wait_until

RATES = {
    "hbm_read_bytes_per_s": 4e11,
    "hbm_write_bytes_per_s": 1e11,
    "pcie_h2d_bytes_per_s": 2e9,
    "pcie_d2h_bytes_per_s": 4e8,
    "hccs_tx_bytes_per_s": 3e10,
    "hccs_rx_bytes_per_s": 2e10,
}
SECONDS = 3


def accuracy(host: Host) -> None:
    host.counters.set(clock_drift_ppm=200)
    job = host.start("train", "--steps", 40, "--device-us", 300, gate=True)
    recording = host.start_recording("-p", job.pid, "--profiler-level", 2, "--task-time")
    wait_until(lambda: len(host.counters.channels("start")) == 6, "the channels")
    job.release()
    result, truth = recording.wait(), job.wait()
    device = result.report["devices"][0]
    worst = max(abs(device["counters"][name]["mean"] / rate - 1) for name, rate in RATES.items())
    starved = max(
        abs(step["starved_ns"] - truth.starved_ns(step["start_ns"], step["end_ns"]))
        / (step["end_ns"] - step["start_ns"])
        for step in result.job["steps"][1:]
    )
    print(f"worst rate off by {worst:.4%}; worst step's starved share off by {starved:.3%}")
    print(f"drift of 200 ppm read as {device['clock_drift_ppm']:.1f}")
    print(f"stated clock error {device['clock_error_ns'] / 1000:.0f} us")


def size(host: Host, label: str, *options: object) -> None:
    job = host.start("train")
    result = host.record("--sys-devices", 0, "--duration", SECONDS, *options)
    job.stop()
    if result.capture:
        print(f"{label}: {result.capture.stat().st_size / SECONDS / 1000:.1f} kB/s for a device")


def ending(host: Host, label: str, **faults: str) -> None:
    host.counters.set(faults=faults)
    start = time.monotonic()
    recording = host.start_recording("--sys-devices", "all", "--hbm-ddr")
    live = time.monotonic() - start
    time.sleep(1)
    start = time.monotonic()
    recording.interrupt()
    print(f"{label}: Recording after {live:.2f} s, exit {time.monotonic() - start:.2f} s after ^C")


def main() -> None:
    with Host() as host:
        accuracy(host)
        size(host, "polled")
        size(host, "level 2", "--profiler-level", 2)
        ending(host, "healthy")
        ending(host, "DCMI blocks", dcmi_init="block")
        ending(host, "a channel blocks", halProfDataFlush="block")


if __name__ == "__main__":
    main()
