"""The HTML export, in Chromium. Any message, error or request from a page fails its test."""

import json
import re
import subprocess

import pytest
from playwright.sync_api import expect

from python.observed import JOBS, frame
from ranks.made_up import Job, write_hosts
from sim import product
from sim.browser import chromium, export, open_report
from sim.harness import CACHED, Host
from sim.system import BUILD

# Where the plots begin, and the middle of each lane of a made-up capture's timeline.
STEPS_LEFT, TIMELINE_LEFT = 58, 190
DEVICE_LANE, QUEUE_LANE, SUBMISSION_LANE, THREAD_LANE = 36, 97, 129, 204
AICORE_LANE, MEMORY_LANE = 234, 269

DESCRIBED = """
    def load():
        time.sleep(0.05)

    npu.init()
    tensors = [npu.Tensor([512, 256])]
    gelu = npu.Operator("aclnnGelu", 2000).describe("Gelu", tensors, tensors)
    for _ in npu.steps():
        with npu.mstx_range("loading"):
            load()
        for _ in range(4):
            gelu()
        npu.item()
"""

HOSTILE = b"\"'</script><!--<img src=x onerror=alert(1)>&lt=\x1b[2J" + "矩阵".encode() + b"\xff"
AS_TEXT = "\"'</script><!--<img src=x onerror=alert(1)>&lt=\\x1b[2J矩阵\\xff"


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)  # the default is too short for a busy machine
    with chromium() as launched:
        yield launched


@pytest.fixture
def show(browser):
    trouble, pages = [], []

    def open_file(file):
        pages.append(open_report(browser, file, trouble))
        return pages[-1]

    yield open_file
    for page in pages:
        page.close()
    assert trouble == []


@pytest.fixture
def made_up(tmp_path):
    def make(*options, ranks=1, steps=30, launches=100, name=b"x"):
        capture = tmp_path / f"{ranks}-{steps}-{launches}.msbpf"
        sizes = map(str, (ranks, steps, launches))
        subprocess.run([BUILD / "tests/html/made_up_capture", capture, *sizes, name], check=True)
        return export(capture.with_suffix(".html"), capture, *options)

    return make


def point(page, section, share, y):
    """The place that is `share` along the plot of a section's chart."""
    canvas = page.locator(f"#{section} canvas")
    canvas.scroll_into_view_if_needed()
    box, left = canvas.bounding_box(), STEPS_LEFT if section == "steps" else TIMELINE_LEFT
    return box["x"] + left + share * (box["width"] - left), box["y"] + y


def tooltip_at(page, share, y):
    page.mouse.move(*point(page, "timeline", share, y))
    return page.locator("#tooltip")


def drag(page, section, start, end):
    page.mouse.move(*point(page, section, start, 60))
    page.mouse.down()
    page.mouse.move(*point(page, section, end, 60))
    page.mouse.up()


def test_a_recording_shows_the_reports_figures(show, tmp_path):
    with Host() as host:
        train = ("train", "--steps", 10, "--step-ms", 5, "--all-reduce-us", 500, "--stall-ms")
        jobs = [
            host.start(*train, stall_ms, gate=True, rank=rank, device=rank, world_size=2)
            for rank, stall_ms in enumerate((0, 80))
        ]
        result = host.record("-p", ",".join(str(job.pid) for job in jobs), release=jobs)
        report, (group,) = result.report["jobs"][1], result.report["rank_groups"]
        page = show(export(tmp_path / "run.html", result.capture))
    expect(page.locator("#conclusion h2")).to_have_text(group["summary"])
    expect(page.locator("h1")).to_have_text(report["summary"])
    first = page.locator("#causes li").first
    expect(first).to_contain_text(report["causes"][0]["cause"])
    expect(first).to_contain_text(report["causes"][0]["advice"].replace("`", ""))
    expect(page.locator("#figures")).to_contain_text("estimated from queue samples")
    expect(page.locator("#figures")).to_contain_text(f"{len(report['steps'])} steps")
    for lane in ("NPU starved", "Queue depth", "Submissions", "acl_thread"):
        expect(page.locator("#timeline canvas")).to_contain_text(lane)
    shown = page.locator("section:visible").evaluate_all("all => all.map(section => section.id)")
    assert shown[:6] == ["conclusion", "verdict", "steps", "timeline", "together", "flame"]


def test_a_click_opens_a_step_that_can_be_zoomed(show, made_up):
    page = show(made_up())
    page.mouse.click(*point(page, "steps", 20.5 / 30, 100))
    expect(page.locator("#timeline h2")).to_have_text("Step 20")
    expect(page.locator("#step-facts")).to_contain_text("35 ms")
    expect(page.locator("#step-slow")).to_contain_text("more sleep")
    expect(tooltip_at(page, 0.5, DEVICE_LANE)).to_contain_text("Starved")
    expect(tooltip_at(page, 0.5, QUEUE_LANE)).to_contain_text("0 entries pending")
    expect(tooltip_at(page, 0.5, THREAD_LANE)).to_contain_text("30 ms from 0")
    expect(tooltip_at(page, 0.5, AICORE_LANE)).to_contain_text("42%NPU 0, polled")
    expect(tooltip_at(page, 0.5, MEMORY_LANE)).to_contain_text("2.15 GB")

    drag(page, "timeline", 0.9, 0.99)
    expect(tooltip_at(page, 0.5, THREAD_LANE)).to_contain_text("host_code")
    page.click("#timeline-reset")
    expect(tooltip_at(page, 0.5, THREAD_LANE)).to_contain_text("sleep")
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    expect(page.locator("#timeline-reset")).to_be_visible()

    page.keyboard.press("ArrowRight")
    expect(page.locator("#timeline h2")).to_have_text("Step 21")
    expect(page.locator("#timeline .reduced")).to_be_hidden()
    page.click("#by-host")
    expect(page.locator("#steps .legend")).to_contain_text("What the launch path did")


def test_the_flame_graph_holds_the_starved_time(show, made_up):
    file = made_up()
    (job,) = json.loads(product.run("report", file.with_suffix(".msbpf"), "--json").stdout)["jobs"]
    page = show(file)
    root, sleep = (
        page.locator("#flame .frames button", has_text=name) for name in ("all", "sleep")
    )
    share = next(c["ns"] for c in job["causes"] if c["cause"] == "sleep") / job["starved"]["ns"]
    whole = root.bounding_box()["width"]
    assert 0.1 < share < 0.9
    assert sleep.bounding_box()["width"] / whole == pytest.approx(share, abs=0.005)
    sleep.click()
    assert (
        page.locator("#flame .frames button", has_text="train.py:1").bounding_box()["width"]
        == whole
    )
    expect(page.locator("#flame .frames button", has_text="host_code")).to_have_count(0)


def test_ranks_stand_side_by_side(show, made_up):
    page = show(made_up(ranks=3))
    rows = page.locator("#ranks tbody tr")
    expect(rows).to_contain_text(["rank 0", "rank 1", "rank 2"])
    page.click("#step-slowest")
    rows.nth(2).click()
    expect(page.locator("#job-name")).to_contain_text("rank 2")
    expect(page.locator("#timeline canvas")).to_contain_text("thread x 102")
    expect(page.locator("#timeline h2")).to_have_text("Step 20")


def test_sixty_four_ranks_open_on_the_culprit_and_share_a_timeline(show, tmp_path):
    job = Job(64, kernel_us=lambda rank, _: 400 + 200 * (rank == 37), jitter_us=1000)
    page = show(export(tmp_path / "run.html", *write_hosts(tmp_path, job, 8)))
    expect(page.locator("#job-name")).to_contain_text("rank 37")
    expect(page.locator("#together h2")).to_contain_text("of rank 37")
    expect(page.locator("#device #device-time")).to_be_visible()

    def over(rank):
        page.mouse.move(*point(page, "together", 0.85, 22 + 10 * rank + 5))
        return page.locator("#tooltip")

    expect(over(37)).to_have_text("rank 37not starved")
    expect(over(63)).to_have_text("rank 63communication wait")
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#job-name")).to_contain_text("rank 63")
    drag(page, "together", 0.5, 0.9)
    expect(page.locator("#together-reset")).to_be_visible()


def test_shapes_kernels_frames_ranges_and_search(show, host, tmp_path):
    job = host.start(host.script(DESCRIBED), executors=CACHED)
    capture = host.record("-p", job.pid, "--active", 5, "--record-shapes").capture
    page = show(export(tmp_path / "run.html", capture))
    expect(page.locator("#device-time .minor")).to_contain_text("[512,256]")
    expect(page.locator("#ranges tbody")).to_contain_text("loading")
    for lane in "Kernels (estimated)", "Python line", "Ranges":
        expect(page.locator("#timeline canvas")).to_contain_text(lane)
    page.click("#flame-all")
    page.fill("#flame-search", "LOAD (")
    expect(page.locator("#flame-found")).to_contain_text("of the threads' time")
    expect(page.locator("#flame .frames button:not(.missed)")).to_have_text([re.compile("^load ")])
    page.click("#flame-starved")
    expect(page.locator("#flame-found")).to_have_text(re.compile(r"(9\d|100)% of the starved time"))


def test_a_diff_is_a_page_too(browser, made_up, tmp_path):
    sides = [made_up(launches=count, name=HOSTILE).with_suffix(".msbpf") for count in (100, 200)]
    result = product.run("diff", *sides, "--html", tmp_path / "diff.html")
    page = browser.new_page()
    page.goto((tmp_path / "diff.html").as_uri())
    expect(page.locator("h1.worse")).to_have_text(result.stdout.splitlines()[0])
    expect(page.locator("tr.worse").first).to_contain_text("step time")
    expect(page.locator("body")).to_contain_text(AS_TEXT)
    expect(page.locator("img, script")).to_have_count(0)
    page.close()


def test_hostile_names_stay_text(show, made_up):
    file = made_up(ranks=2, name=HOSTILE)
    page = show(file)
    for place in (
        "job-name",
        "job-choice",
        "origin",
        "causes",
        "flame",
        "ranks",
        "operators",
        "notes",
    ):
        expect(page.locator(f"#{place}")).to_contain_text(AS_TEXT)
    expect(tooltip_at(page, 0.1, THREAD_LANE)).to_contain_text(f"thread {AS_TEXT}")
    expect(tooltip_at(page, 0.1, SUBMISSION_LANE)).to_contain_text(AS_TEXT)
    expect(page.locator("img")).to_have_count(0)
    assert "onerror" not in file.read_text()


def test_ten_thousand_steps_keep_their_spike_and_their_timelines(show, made_up):
    file = made_up(steps=10_000)
    assert file.stat().st_size < 4 << 20
    page = show(file)
    expect(page.locator("#steps .reduced")).to_contain_text("each bar is the longest of")
    page.mouse.click(*point(page, "steps", 0.6666, 100))
    expect(page.locator("#timeline h2")).to_have_text("Step 6666")
    expect(page.locator("#timeline .reduced")).to_be_hidden()
    drag(page, "steps", 0.10, 0.11)
    expect(page.locator("#steps .reduced")).to_be_hidden()
    page.mouse.click(*point(page, "steps", 0.5, 100))
    expect(page.locator("#timeline h2")).to_contain_text("Step 10")
    expect(page.locator("#timeline .reduced")).to_contain_text("are merged")
    # It has no lanes of kernels and of Python lines.
    expect(tooltip_at(page, 0.1, THREAD_LANE - 50)).to_contain_text("2 ms from 0")


def test_size_does_not_follow_the_events(made_up):
    small, large = (made_up(steps=3, launches=n).stat().st_size for n in (20_000, 400_000))
    assert large < 1.5 * small


def test_steps_without_a_timeline_say_so(show, made_up):
    page = show(made_up(steps=15_000, launches=2))
    for _ in range(3):
        drag(page, "steps", 0.95, 1.01)
    page.mouse.click(*point(page, "steps", 7.5 / 8, 100))
    expect(page.locator("#timeline .reduced")).to_contain_text("Export with --steps 14999 for more")
    page.click("#step-previous")
    expect(page.locator("#timeline h2")).to_have_text("Step 14998")
    expect(page.locator("#timeline canvas")).to_be_visible()


@pytest.mark.parametrize(("ranks", "says"), [(0, "No NPU job"), (1, "submits nothing")])
def test_an_empty_recording_says_so(show, made_up, ranks, says):
    page = show(made_up(ranks=ranks, steps=0))
    expect(page.locator("main")).to_contain_text(says)
    expect(page.locator("#steps")).to_be_hidden()


def test_a_file_cut_short_says_so(show, made_up):
    file = made_up()
    file.write_bytes(file.read_bytes()[:-3000])
    expect(show(file).locator("#status")).to_contain_text("whole file")


def test_a_hang_shows_the_stacks_of_the_job_and_its_loader(show, tmp_path):
    script = JOBS / "hung.py"
    with Host() as host:
        job = host.start(script, task_queue=0)
        job.wait_for_submissions(6)
        capture = host.record("-p", job.pid, "--duration", 0.5).capture
        page = show(export(tmp_path / "hung.html", capture))
    expect(page.locator("#waits")).to_contain_text(frame("main", script, "next batch"))
    worker = page.locator("#waits tr", has_text="pt_data_worker")
    expect(worker).to_contain_text(frame("decode_sample", script, "held at the fork"))
