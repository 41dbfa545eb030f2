"""The ten largest operators' shares of the device's time, against the simulator's truth.

sudo PYTHONPATH=tests python3 tests/bench/device_time.py [STREAM...]
"""

import sys

from device import plans
from sim.harness import Host


def main() -> None:
    streams = sorted(path.name.split(".")[0] for path in plans.SHARED.glob("launches/*.csv.gz"))
    print("| Stream | Largest share | Worst error, in points | Inside their bounds | Mean width |")
    print("|---|---|---|---|---|")
    for name in sys.argv[1:] or [*streams, "qwen3"]:
        plan = plans.from_qwen3() if name == "qwen3" else plans.from_launches(name)
        with Host() as host:
            _, shares = plans.largest_shares(host, plans.start(host, plan))
        worst = max((share.found - share.true for share in shares), key=abs)
        inside = sum(share.low <= share.true <= share.high for share in shares)
        width = sum(share.high - share.low for share in shares) / len(shares)
        cells = f"{shares[0].true:.0%} | {100 * worst:+.1f} | {inside} of {len(shares)}"
        print(f"| `{name}` | {cells} | {100 * width:.1f} |", flush=True)


if __name__ == "__main__":
    main()
