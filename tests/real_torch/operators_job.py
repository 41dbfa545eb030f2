"""Trains torch_train's models, having first written down what PyTorch says of one step."""

# PyTorch is only in the environment that runs this.
# mypy: disable-error-code="import-not-found"

import json
import sys
from pathlib import Path
from typing import Any

import torch
import torch_train
import torch_truth
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

MICRO_BATCHES = 2


class Both(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.text, self.image = torch_train.make_transformer(2), torch_train.make_convnet(1)

    def forward(self, tokens: Any, pixels: Any) -> Any:
        return self.text(tokens).sum() + self.image(pixels).sum()


def make_inputs(device: Any) -> list[Any]:
    batches = (next(torch_train.Batches(kind, 0))[0] for kind in ("transformer", "convnet"))
    return [batch.to(device) for batch in batches]


def describe(model: Any) -> dict[str, object]:
    """On the CPU."""
    leaves = {}

    def note(path: str, module: Any) -> None:
        def hook(_module: Any, inputs: Any, output: Any) -> None:
            leaves[path] = [type(module).__name__, inputs[0].shape, output.shape]

        hooks.append(module.register_forward_hook(hook))

    hooks: list[Any] = []
    for path, module in model.named_modules():
        if not list(module.children()):
            note(path, module)
    with FlopCounterMode(display=False) as counter:
        model(*make_inputs("cpu")).backward()
    for hook in hooks:
        hook.remove()
    model.zero_grad()
    return {"leaves": leaves, "flops": MICRO_BATCHES * counter.get_total_flops()}


def main() -> None:
    device, model = torch_truth.init(), Both()
    Path(sys.argv[1]).write_text(json.dumps(describe(model)))
    optimizer = torch.optim.SGD(model.to(device).parameters(), lr=0.1)
    inputs = make_inputs(device)
    for _ in torch_truth.steps():
        for _ in range(MICRO_BATCHES):
            loss = model(*inputs)
            loss.backward()
            loss.item()
        optimizer.step()
        optimizer.zero_grad()


if __name__ == "__main__":
    main()
