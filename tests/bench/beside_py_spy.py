"""The ten hottest Python functions of a job, as we and as py-spy see them at the same time.

    python3 -m venv /tmp/spy && /tmp/spy/bin/pip install py-spy
    sudo PYTHONPATH=tests python3 tests/bench/beside_py_spy.py /tmp/spy/bin/py-spy [--torch]

Shares are of the main thread's time, its waits included, by self time.
"""

import argparse
import collections
import os
import subprocess
from pathlib import Path

from sim.harness import Host

Shares = dict[tuple[str, str], float]

# Much of the standard library, at uneven depths.
JOB = """
    import ast, copy, difflib, fractions, json, pprint, random, statistics, textwrap, tokenize
    source = open(textwrap.__file__).read()
    lines, tree = source.splitlines(), ast.parse(source)
    data = [{"id": i, "parts": list(range(i % 9))} for i in range(150)]
    npu.init()
    operator = npu.Operator("aclnnAdd", 100)
    for _ in npu.steps():
        ast.dump(tree)
        copy.deepcopy(data)
        json.dumps(data, indent=1)
        pprint.pformat(data)
        list(difflib.unified_diff(lines, random.sample(lines, len(lines))))
        statistics.mean(fractions.Fraction(1, i) for i in range(1, 300))
        time.sleep(0.003)
        for _ in range(20):
            operator()
        npu.synchronize()
"""


def read_folded(path: Path, pid: int) -> Shares:
    counts: collections.Counter[tuple[str, str]] = collections.Counter()
    for line in path.read_text().splitlines():
        stack, count = line.rsplit(" ", 1)
        thread, *frames = stack.split(";")
        if f"({pid})" in thread and frames:
            name, _, place = frames[-1].partition(" (")
            name = name.rpartition(".")[2]  # newer versions qualify it
            counts[name, os.path.basename(place.rstrip(")").partition(":")[0])] += int(count)
    return {key: count / counts.total() for key, count in counts.items()}


def measure(py_spy: str, real_torch: bool, seconds: int) -> tuple[Shares, Shares]:
    with Host() as host:
        job = host.start("torch_train" if real_torch else host.script(JOB))
        job.wait_for_steps(10)
        folded = host.folder / "py-spy.folded"
        recording = host.start_recording("-p", job.pid, "--duration", seconds)
        options = ["--idle", "--threads", "--nonblocking", "--rate", "200", "--format", "raw"]
        extent = ["--pid", str(job.pid), "--duration", str(seconds), "--output", str(folded)]
        subprocess.run([py_spy, "record", *options, *extent], check=True, capture_output=True)
        report = recording.wait(2 * seconds).job
        ours: Shares = collections.defaultdict(float)
        for each in report["functions"]:
            if each["tid"] == job.pid and each["file"]:
                key = each["name"], os.path.basename(each["file"])
                ours[key] += each["self_ns"] / report["active_ns"]
        return ours, read_folded(folded, job.pid)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("py_spy", metavar="PY-SPY")
    parser.add_argument("--torch", action="store_true", help="a job on the real torch_npu")
    parser.add_argument("--seconds", type=int, default=20)
    arguments = parser.parse_args()
    ours, theirs = measure(arguments.py_spy, arguments.torch, arguments.seconds)
    hottest = sorted(theirs, key=lambda key: -theirs[key])[:10]
    print("| Function | py-spy | msprof-bpf |\n|---|---|---|")
    for key in hottest:
        print(f"| {key[0]} ({key[1]}) | {theirs[key]:.1%} | {ours[key]:.1%} |")
    worst = max(abs(ours[key] - theirs[key]) for key in hottest)
    print(f"\nThey differ by {100 * worst:.1f} points at most.")


if __name__ == "__main__":
    main()
