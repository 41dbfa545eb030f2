"""The released format stored each stack as one text."""

from pathlib import Path

from observed import observations

CAPTURE = Path(__file__).parents[1] / "data" / "version1.msbpf"
STEP = ["<module> (train.py:153)", "main (train.py:143)"]


def test_the_stacks_of_version_1_come_back_whole():
    waits = [one.stack for one in observations(CAPTURE) if one.moment == "wait"]
    loading = [*STEP, "train_step (train.py:130)", "load_batch (train.py:88)"]
    reading = [*STEP, "train_step (train.py:134)", "read_loss (train.py:121)", "item (npu.py:162)"]
    assert waits.count(loading) >= 11
    assert waits.count([*reading, "copy (npu.py:157)"]) >= 11
    assert [STEP[0], "main (train.py:141)", "? (<unread>)", "? (<unread>)"] in waits
