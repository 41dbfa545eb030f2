"""Shapes, attributes and FLOPs, by each route that an operator can take."""

import csv
import gzip

import pytest
from pytest import approx

from device import plans
from sim.harness import BUILT, CACHED, OPAQUE
from sim.product import run

TENSOR_COLUMNS = [
    f"{side} {part}" for side in ("Input", "Output") for part in ("Shapes", "Data Types", "Formats")
]

ROUTES = """
    from npu import Tensor

    npu.init()
    image, weights = Tensor([8, 16, 32, 32], format="NCHW"), Tensor([16, 16, 3, 3], format="NCHW")
    rows = Tensor([64, 1, 128], "DT_BF16")
    operators = [
        npu.Operator("aclnnMatmul", 500, kind="cube").describe(
            "MatMulV3",
            [Tensor([64, 128]), Tensor([128, 32])],
            [Tensor([64, 32])],
            function="MatMulV3Common",
            core="AI_CORE",
            blocks=20,
            attributes=[-1, "<b>"],
        ),
        npu.Operator("aclnnSwiGlu", 500, via="generated").describe("SwiGlu", [rows], [rows]),
        npu.Operator("Conv2D", 500, kind="cube", via="aclop").describe(
            "Conv2D", [image, weights], [image]
        ),
        npu.Operator("", 500, kernel="triton"),
    ]
    for _ in npu.steps():
        for operator in operators * 3:
            operator()
        npu.item()
"""


def shapes_of(job):
    return {each["name"]: each["shapes"] for each in job["device_operators"] if each["shapes"]}


@pytest.mark.parametrize(
    ("generation", "executors"), [("8.5", CACHED), ("9.x", CACHED), ("9.x", BUILT)]
)
def test_each_route_gives_its_shapes(host, executors):
    job = host.start(host.script(ROUTES), executors=executors)
    report = host.record("-p", job.pid, "--active", 2, "--op-attr", "--with-flops").job
    shapes = {name: shape for name, (shape,) in shapes_of(report).items()}
    assert {name: (shape["inputs"], shape["outputs"]) for name, shape in shapes.items()} == {
        "aclnnMatmul": ([[64, 128], [128, 32]], [[64, 32]]),
        "aclnnSwiGlu": ([[64, 1, 128]], [[64, 1, 128]]),
        "Conv2D": ([[8, 16, 32, 32], [16, 16, 3, 3]], [[8, 16, 32, 32]]),
    }
    matmul = shapes["aclnnMatmul"]
    assert matmul["kernel"] == "aclnnMatmul_MatMulV3Common_MatMulV3"
    assert (matmul["core"], matmul["blocks"], matmul["types"]) == ("AI_CORE", 20, ["FLOAT16"])
    assert matmul["attributes"] == ("-1|<b>|" if executors == BUILT else None)
    assert shapes["aclnnSwiGlu"]["input_formats"] == ["ND"]
    step_flops = 3 * 2 * (64 * 128 * 32 + 8 * 16 * 32 * 32 * 16 * 3 * 3)
    assert report["flops_per_step"] == approx(step_flops)
    step_seconds = report["active_ns"] / 2e9
    assert report["mfu"] == approx(step_flops / step_seconds / report["peak_flops"], rel=0.01)


def test_an_unknown_layout_gives_a_note_and_no_shapes(host):
    job = host.start(host.script(ROUTES), executors=OPAQUE)
    result = host.record("-p", job.pid, "--active", 2, "--record-shapes")
    assert set(shapes_of(result.job)) == {"aclnnSwiGlu", "Conv2D"}
    assert "failed the check of their layout" in " ".join(result.stdout.split())


def test_nothing_is_read_unless_asked_for(host):
    job = host.start(host.script(ROUTES), executors=CACHED)
    report = host.record("-p", job.pid, "--active", 2).job
    assert (shapes_of(report), report["flops_per_step"], report["deep_ns"]) == ({}, None, 0)


@pytest.mark.skipif(not plans.QWEN3.exists(), reason=f"{plans.SHARED} is absent")
@pytest.mark.parametrize(("generation", "executors"), [("8.5", CACHED), ("9.x", BUILT)])
def test_qwen3_has_the_vendors_shapes_and_the_hardwares_flops(host, executors, tmp_path):
    plan = plans.from_qwen3()
    plan["rows"] = [row for row in plan["rows"] if row[0] in ("launch", "sync")]
    job = plans.start(host, plan, executors=executors)
    result = host.record("-p", job.pid, "--active", 1, "--with-flops")
    assert run("export", result.capture, "-o", tmp_path).status == 0
    (table,) = tmp_path.rglob("kernel_details.csv")
    with table.open(newline="") as file:
        ours = list(csv.DictReader(file))
    with gzip.open(plans.QWEN3, "rt", newline="") as file:
        vendors = [row for row in csv.DictReader(file) if row["Stream ID"] != "N/A"]
    columns = ["Type", "Block Dim", *TENSOR_COLUMNS]
    assert len(ours) == len(vendors)
    differing = {
        (theirs["Name"], column, our[column], theirs[column])
        for our, theirs in zip(ours, vendors, strict=True)
        for column in columns
        if our[column] != theirs[column]
    }
    assert not differing

    flops = {
        (shape["type"], ";".join(",".join(map(str, dims)) for dims in shape["inputs"])): each
        for shapes in shapes_of(result.job).values()
        for shape in shapes
        if shape["flops"]
        for each in [shape["flops"] / shape["count"]]
    }
    rates = {"MatMulV3": [], "FlashAttentionScore": [], "FlashAttentionScoreGrad": []}
    for row in vendors:
        if row["Type"] in rates:
            busy_cycles = int(row["aic_total_cycles"]) * float(row["aic_mac_ratio"])
            rates[row["Type"]].append(flops[row["Type"], row["Input Shapes"][1:-1]] / busy_cycles)
    assert len(rates["MatMulV3"]) == 280
    assert (min(rates["MatMulV3"]), max(rates["MatMulV3"])) == approx((8004, 8123), abs=1)
    assert all(6000 < rate < 8192 for each in rates.values() for rate in each)
