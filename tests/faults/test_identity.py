"""A job's rank and title, which it may set at any time."""

import pytest

TITLE = "VLLM::Worker_DP1_TP1_EP5"
LOOP = """
npu.init()
add = npu.Operator("aclnnAdd")
for step in npu.steps(60):
    if step == 10:
        late()
    time.sleep(0.01)
    add()
"""


def start(host, early="", late="pass", **options):
    text = f"import os\nfrom setproctitle import setproctitle\n{early}\ndef late(): {late}\n{LOOP}"
    return host.start(host.script(text), gate=True, **options)


def test_rank_and_title_survive_setproctitle(host):
    job = start(host, f"setproctitle({TITLE!r})", rank=5, world_size=8)
    reported = host.record("-p", job.pid, "--ranks", 5, release=[job]).job
    assert (reported["rank"], reported["name"]) == (5, TITLE)


def test_rank_and_title_are_found_when_set_late(host):
    job = start(host, late=f"os.environ['RANK'] = '3'; setproctitle({TITLE!r})")
    reported = host.record("-p", job.pid, release=[job]).job
    assert (reported["rank"], reported["name"]) == (3, TITLE)


@pytest.mark.parametrize(
    ("title", "shown"),
    [
        ("train_language_model --token hunter2", "train_language_model"),
        ("python --token=hunter2", "python"),
    ],
)
def test_a_title_never_shows_more_of_a_command_line(host, title, shown):
    job = start(host, f"setproctitle({title!r})")
    result = host.record("-p", job.pid, release=[job])
    assert result.job["name"] == shown
    assert "hunter2" not in str(result.report)
