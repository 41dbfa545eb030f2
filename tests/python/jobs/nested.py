"""Launches as fast as Python can, from deep in a stack, with a sync after every 100 launches.

nested.py DEPTH
"""

import sys

import npu


def layer(operator: npu.Operator, depth: int) -> None:
    if depth:
        layer(operator, depth - 1)
        return
    for _ in range(100):
        sum(number * number for number in range(1000))
        operator()
    with npu.note("sync"):
        npu.synchronize()


npu.init()
MATMUL = npu.Operator("aclnnMatmul", device_us=1)
for _ in npu.steps():
    layer(MATMUL, int(sys.argv[1]))
