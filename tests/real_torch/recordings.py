"""Records a running job on the vendor's torch_npu, and holds the report against its truth."""

from typing import Any

from real_torch import training
from sim.harness import Host, Job
from sim.product import Result

# The device takes about 120 ms a step, and the host a tenth of that.
HEALTHY = ("--device-us", 500)
SLOW_LOADER = ("--load-ms", 120)


def record(
    trainer: tuple[Host, Job, int], arguments: tuple[object, ...], *options: object
) -> Result:
    """Attaches to the running job, and checks the steps and the starved time against the truth."""
    host, job, _ = trainer
    training.run([job], arguments)
    result = training.start_recording(host, "-p", job.pid, *options).wait()
    assert result.status == 0
    truth, starved = training.truth_beyond(job), result.job["starved"]
    assert len(result.job["steps"]) == options[options.index("--active") + 1]
    training.check_steps(result.job, truth)
    true_fraction = truth.starved_fraction(*training.extent(result.job))
    assert starved["low"] - 0.03 <= true_fraction <= starved["high"] + 0.03
    return result


def first_cause(result: Result) -> Any:
    assert result.job["verdict"] == "host_bound", result.stdout
    return result.job["causes"][0]
