"""Trains on the real torch_npu, and times fixed work beside each step, as npu-loop does.

SIGUSR1 prints the step rate since the last one, and the share of that time which the fixed work
would have taken undisturbed.
"""

# mypy: disable-error-code="import-not-found"

import signal
import time

import torch_train
import torch_truth

PIECES, ROUNDS = 10, 3000


def quickest_piece_ns() -> int:
    """Tells how fast the CPU is just now, free of interruptions."""
    times = []
    for _ in range(PIECES):
        start = time.monotonic_ns()
        sum(len(str(number)) for number in range(ROUNDS))
        times.append(time.monotonic_ns() - start)
    return min(times)


def main() -> None:
    requests: list[int] = []
    signal.signal(signal.SIGUSR1, lambda number, _frame: requests.append(number))
    trainer = torch_train.Trainer(torch_train.parse_options(["--workers", "0", "--device-us", "5"]))
    since_ns, steps, work_ns = time.monotonic_ns(), 0, 0
    for _ in torch_truth.steps():
        trainer.train_step()
        steps, work_ns = steps + 1, work_ns + PIECES * quickest_piece_ns()
        if requests:
            length_ns = time.monotonic_ns() - since_ns
            print(
                f"{steps * 1e9 / length_ns:.2f} steps/s, {work_ns / length_ns:.5f} at work",
                flush=True,
            )
            since_ns, steps, work_ns = time.monotonic_ns(), 0, 0
            requests.clear()


if __name__ == "__main__":
    main()
