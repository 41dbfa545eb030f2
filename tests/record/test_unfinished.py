"""What a job is in the midst of when the recording ends."""

import os

from sim import events

SLEEPERS = 100
OPEN = 2


def test_a_wait_that_ends_just_after_the_recording_is_stored(host):
    script = host.script(
        f"""
        import ctypes, threading
        def nap():
            while True:
                ctypes.CDLL(None).usleep(5000)
        for _ in range({SLEEPERS}):
            threading.Thread(target=nap, daemon=True).start()
        npu.init()
        operator = npu.Operator("aclnnAdd", 100)
        for _ in npu.steps():
            operator()
            time.sleep(0.005)
        """
    )
    job = host.start(script, task_queue=0)
    job.wait_for_steps(2)
    capture = host.record("-p", job.pid, "--duration", 0.2, "--max-overhead", 100).capture
    waits = list(events.read(capture, events.OFF_CPU))
    unfinished = [wait.tid for wait in waits if wait.fields("QQIII4B")[-2] & OPEN]
    assert len(unfinished) == len(set(unfinished))
    # Each thread either had a CPU then, or waited.
    assert len({wait.tid for wait in waits} - set(unfinished)) <= os.cpu_count()
