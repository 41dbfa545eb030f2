"""Collectives by group, in jobs that are parallel in more than one way."""

import json

import pytest

from sim.product import run

STEPS, LAYERS = 30, 3
COMPUTING_NS = LAYERS * 2_000_000 + 500_000
ACTIVATIONS, GRADIENTS = 200_000, 1_000_000
PARALLEL = f"""
    import os
    import sys

    rank, slow = int(os.environ["RANK"]), int(sys.argv[1])
    npu.init()
    tensor = npu.Group(2 + rank // 4, range(rank // 4 * 4, rank // 4 * 4 + 4))
    data = npu.Group(4 + rank % 4, [rank % 4, rank % 4 + 4])
    matmul, adam = npu.Operator("aclnnMatmul", 2000), npu.Operator("aclnnApplyAdamW", 500)
    for _ in npu.steps({STEPS}):
        if rank == slow:
            time.sleep(0.03)
        for _ in range({LAYERS}):
            matmul()
            tensor("all_reduce", {ACTIVATIONS}, "bfloat16")
        data("reduce_scatter", {GRADIENTS}, "float32")
        adam()
        npu.synchronize()
"""


def start(host, script, count, *arguments):
    path = host.script(script)
    settings = {"gate": True, "world_size": count, "blocking_sync": True}
    return [
        host.start(path, *arguments, rank=rank, device=rank, **settings) for rank in range(count)
    ]


def record(host, jobs, *options):
    pids = ",".join(str(job.pid) for job in jobs)
    return host.record("-p", pids, "--max-overhead", 100, *options, release=jobs)


@pytest.mark.parametrize("cann", ["8.5", "9.x"])
def test_groups_and_bytes_are_exact_and_the_straggler_is_named_once(make_host, cann, tmp_path):
    host = make_host(cann=cann)
    jobs = start(host, PARALLEL, 8, 5)
    result = record(host, jobs, "--parallel-strategy")
    groups = {
        each["name"]: ([rank["rank"] for rank in each["ranks"]], each["likely_role"], each["bytes"])
        for each in result.report["groups"]
    }
    activations, gradients = STEPS * LAYERS * ACTIVATIONS * 2, STEPS * GRADIENTS * 4
    assert groups == {
        "group_name_2": ([0, 1, 2, 3], "tensor", activations),
        "group_name_3": ([4, 5, 6, 7], "tensor", activations),
        **{f"group_name_{4 + at}": ([at, at + 4], "data", gradients) for at in range(4)},
    }
    (compared,) = result.report["rank_groups"]
    assert [rank["rank"] for rank in compared["ranks"] if rank["slow"]] == [5]
    assert result.stdout.count("Slow rank") == 1
    assert "group_name_7" in result.stdout

    # Its own group waits for it in the layers, and the other group for that one in the gradients.
    for rank, name in ((4, "HcclAllReduce"), (0, "HcclReduceScatter")):
        waits = {
            each["name"]: each["wait_ns"] for each in result.report["jobs"][rank]["collectives"]
        }
        assert max(waits, key=waits.get) == name
        truth = jobs[rank].truth()
        busy_ns = truth.span.ns * (1 - truth.starved_fraction())
        assert sum(waits.values()) == pytest.approx(busy_ns - STEPS * COMPUTING_NS, rel=0.2)
    # An element takes a nanosecond.
    for group in result.report["groups"]:
        assert 0 < group["least_bytes_per_s"] <= (2e9 if group["likely_role"] == "tensor" else 4e9)

    assert run("export", result.capture, "--steps", 3, "-o", tmp_path).status == 0
    calls = json.loads(next(tmp_path.rglob("communication.json")).read_text())["step3"][
        "collective"
    ]
    del calls["Total Op Info"]
    assert sorted(call["Size(MB)"] for call in calls.values()) == [0.4, 0.4, 0.4, 4]


def test_every_kind_has_its_type_and_group_and_computing_hides_one(host):
    script = """
        npu.init(streams=2)
        pair, matmul = npu.Group(2, [0, 1]), npu.Operator("aclnnMatmul", 12000)
        first = __import__("os").environ["RANK"] == "0"
        for _ in npu.steps(15):
            matmul()
            pair("all_gather", 5_000_000, "int8", stream=1)
            npu.synchronize()
            pair("reduce", 5_000_000, "float32")
            pair("all_to_all", 10, "int64")
            pair("broadcast", 10, "float16")
            pair("send" if first else "receive", 10, "bfloat16")
            npu.synchronize()
    """
    job = record(host, start(host, script, 2)).report["jobs"][0]
    totals = {each["name"]: each for each in job["collectives"]}
    assert {
        name: (each["type"], each["bytes"] // 15, each["group"]) for name, each in totals.items()
    } == {
        "HcclAllGather": ("INT8", 5_000_000, "group_name_2"),
        "HcclReduce": ("FP32", 20_000_000, "group_name_2"),
        "HcclAlltoAll": ("INT64", 80, "group_name_2"),
        "HcclBroadcast": ("FP16", 20, "group_name_2"),
        "HcclSend": ("BFP16", 20, "group_name_2"),
    }
    assert totals["HcclAllGather"]["hidden_fraction"] > 0.7
    assert totals["HcclReduce"]["hidden_fraction"] < 0.1


def test_a_hang_names_the_group_and_the_collective_in_dispute(host):
    script = """
        rank = int(__import__("os").environ["RANK"])
        npu.init()
        first, second = npu.Group(2, [0, 1]), npu.Group(3, [0, 1])
        for step in npu.steps():
            time.sleep(0.002)
            for group in (second, first) if step == 10 and rank == 1 else (first, second):
                group("all_reduce" if group is first else "all_gather", 1000)
            npu.synchronize()
    """
    (hang,) = record(host, start(host, script, 2), "--idle-timeout", 3).report["hangs"]
    assert (hang["group"], hang["collective"]) == ("group_name_2", "HcclAllReduce")
    assert hang["dissenter"]["rank"] == 1
    assert "is in HcclAllGather (count 1000) of FP16 in group_name_3" in hang["summary"]
