"""A job that has stopped shows every thread's stack."""

from observed import JOBS, frame

from watch.watching import Watch

HUNG = JOBS / "hung.py"


def at(function, comment):
    return frame(function, HUNG, comment)


def start_ranks(host):
    ranks = [host.prepare(HUNG, rank=rank, world_size=3, device=rank) for rank in range(3)]
    for rank in ranks:
        rank.launch()
    for rank in ranks:
        rank.wait_until_ready()
        rank.wait_for_steps(5)
    return ranks


def test_a_deadlocked_loader_shows_without_a_wait_for_a_step(host):
    job = host.start(HUNG, task_queue=0)
    job.wait_for_submissions(6)
    result = host.record("-p", job.pid, "--active", 1)
    assert any("ended without a step" in note for note in result.report["notes"])
    assert result.job["verdict"] == "idle"
    waits = {each["thread"]: each for each in result.job["waits"]}
    main, worker = waits["MainThread"], waits["pt_data_worker"]
    assert (main["pid"], main["stack"][1]) == (job.pid, at("main", "next batch"))
    assert worker["pid"] != job.pid
    assert worker["stack"][-1] == at("decode_sample", "held at the fork")
    assert all(each in result.stdout for each in main["stack"] + worker["stack"])


def test_ranks_are_grouped_by_stack_and_the_odd_one_is_first(host):
    ranks = start_ranks(host)
    result = host.record("-a", "--active", 1)
    odd, rest = result.report["stack_groups"]
    assert [[each["rank"] for each in group["ranks"]] for group in (odd, rest)] == [[2], [0, 1]]
    assert odd["stack"][1:] == [at("main", "stray"), at("wait_for_file", "poll")]
    assert rest["stack"][1] == at("main", "sync")
    # So short a silence proves no hang.
    assert "stuck" not in {job["verdict"] for job in result.report["jobs"]}
    assert result.stdout.startswith("Possible hang, with no progress for the last ")
    assert f"rank 2 (pid {ranks[2].pid}" in result.stdout.partition("\n")[0]
    assert result.stdout.index(at("main", "stray")) < result.stdout.index(at("main", "sync"))


def test_watch_names_the_missing_rank(host):
    with Watch(host, "--on-hang", 2, "--capture-duration", 1) as watch:
        ranks = start_ranks(host)
        watch.until_saved(1)
        watch.until(lambda: "The host of" in watch.stdout, "the missing rank")
    assert f"Hang: rank 2 (pid {ranks[2].pid}" in watch.stdout
    assert f"is in {at('wait_for_file', 'poll')}" in watch.stdout
