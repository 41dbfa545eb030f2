"""An operator's name goes to each of its own kernels, and to no other."""

from sim.product import operator_counts

STEPS = 10


def record(host, *operators):
    """Each step calls the operators, which are given as the arguments of npu.Operator."""
    made = ", ".join(f"npu.Operator({each})" for each in operators)
    script = host.script(f"""
        npu.init()
        operators = [{made}]
        for _ in npu.steps({STEPS}):
            for operator in operators:
                operator()
            npu.synchronize()
    """)
    job = host.start(script, gate=True)
    counts = operator_counts(host.record("-p", job.pid, release=[job]).job)
    assert sum(counts.values()) == job.wait().submissions
    return {name: count for name, count in counts.items() if name.startswith("aclnn")}


def test_an_operator_with_several_kernels_names_them_all_and_not_the_next(host):
    named = record(host, "'aclnnSort', kernels=3", "'triton_add', via='direct'")
    assert named == {"aclnnSort": 3 * STEPS}


def test_an_operator_with_no_kernel_lends_its_name_to_nothing(host):
    named = record(host, "'aclnnAdd'", "'aclnnView', kernels=0", "'triton_add', via='direct'")
    assert named == {"aclnnAdd": STEPS}
