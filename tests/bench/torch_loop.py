"""Trains on the real torch_npu, in turns with a twin on the same CPU.

    torch_loop.py FOLDER TURN

Nothing but the same code follows the machine's changes of speed closely enough. SIGUSR1 prints the
step rate since the last one, and the twin's step time over its own, in the form of npu-loop.
"""

# mypy: disable-error-code="import-not-found"

import os
import signal
import sys
import time

import torch_train
import torch_truth

TOKEN_BYTES = 8


def main() -> None:
    folder, turn = sys.argv[1], int(sys.argv[2])
    requests: list[int] = []
    signal.signal(signal.SIGUSR1, lambda number, _frame: requests.append(number))
    trainer = torch_train.Trainer(torch_train.parse_options(["--workers", "0", "--device-us", "5"]))
    own, other = (os.open(f"{folder}/turn{each}", os.O_RDWR) for each in (turn, 1 - turn))
    if turn:
        os.write(own, bytes(TOKEN_BYTES))
    steps = own_ns = twin_ns = 0
    for _ in torch_truth.steps():
        twin_ns += int.from_bytes(os.read(own, TOKEN_BYTES), "little")
        start_ns = time.monotonic_ns()
        trainer.train_step()
        step_ns = time.monotonic_ns() - start_ns
        steps, own_ns = steps + 1, own_ns + step_ns
        if requests:
            print(f"{steps * 1e9 / own_ns:.2f} steps/s, {twin_ns / own_ns:.5f} at work", flush=True)
            steps = own_ns = twin_ns = 0
            requests.clear()
        os.write(other, step_ns.to_bytes(TOKEN_BYTES, "little"))


if __name__ == "__main__":
    main()
