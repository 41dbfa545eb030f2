"""Where exports go, whose they are, and what they never touch."""

import os
import stat
from pathlib import Path

import pytest
from exported import NOBODY, SUDO, make_capture, ranks_in, report_jobs, succeed

from sim.product import Run, run
from sim.system import wait_until

FILE_FORMATS = ["db", "html", "folded"]
STRANGER = 12345


def refused(*arguments, saying, status=1, **options):
    result = run(*arguments, **options)
    assert (result.status, result.stderr.count("\n")) == (status, 1), result.stderr
    assert saying in result.stderr


def test_outputs_are_private_to_the_user_behind_sudo(capture, tmp_path):
    folder = tmp_path / "new/deeper"
    succeed("export", capture, "--format", "ascend,db,html,folded", "-o", folder, env=SUDO, umask=0)
    assert {path.name for path in folder.glob("*.*")} == {"run.db", "run.html", "run.folded"}
    for path in tmp_path.rglob("*"):
        status = path.stat()
        assert (status.st_uid, status.st_gid) == (NOBODY, NOBODY)
        assert stat.S_IMODE(status.st_mode) == (0o700 if path.is_dir() else 0o600)
    assert tmp_path.stat().st_uid == 0


@pytest.mark.parametrize("name", FILE_FORMATS)
def test_a_file_is_replaced_only_when_asked(capture, tmp_path, name):
    output, other_name = tmp_path / "out", tmp_path / "hard link"
    output.write_text("mine")
    other_name.hardlink_to(output)
    refused("export", capture, "--format", name, "-o", output, saying="--force")
    assert output.read_text() == "mine"
    succeed("export", capture, "--format", name, "-o", output, "--force")
    assert output.stat().st_size > 100
    assert other_name.read_text() == "mine"


def test_ranks_are_added_to_a_folder_and_replaced_only_when_asked(capture, tmp_path):
    folder = tmp_path / "ranks"
    succeed("export", capture, "-o", folder)
    succeed("export", make_capture(tmp_path / "other.msbpf", rank=5), "-o", folder)
    first, _ = ranks_in(folder)
    (first.folder / "notes").write_text("mine")
    (first.output / "trace_view.json").write_text("mine")
    refused("export", capture, "-o", folder, saying="--force")
    assert (first.output / "trace_view.json").read_text() == "mine"
    succeed("export", capture, "-o", folder, "--force")
    assert first.events
    assert (first.folder / "notes").read_text() == "mine"


@pytest.mark.parametrize("name", FILE_FORMATS)
def test_a_link_in_a_files_place_is_not_followed(capture, tmp_path, name):
    (tmp_path / "out").symlink_to(tmp_path / "victim")
    refused("export", capture, "--format", name, "-o", tmp_path / "out", saying="exists")
    succeed("export", capture, "--format", name, "-o", tmp_path / "out", "--force")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert not (tmp_path / "out").is_symlink()


@pytest.mark.parametrize("depth", range(3))
def test_a_link_in_a_folders_place_is_not_followed(capture, rank, tmp_path, depth):
    parts = ["out", rank.folder.name, rank.output.name][: depth + 1]
    link, victim = tmp_path.joinpath(*parts), tmp_path / "victim"
    victim.mkdir()
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(victim)
    refused("export", capture, "-o", f"{tmp_path}/out/", "--force", saying="cannot write")
    assert not list(victim.iterdir())


@pytest.mark.parametrize("name", ["ascend", "db"])
def test_only_a_trusted_link_is_followed_on_the_way(capture, tmp_path, name):
    (tmp_path / "real").mkdir()
    (tmp_path / "inner").symlink_to("real")
    (tmp_path / "outer").symlink_to("inner")
    command = ("export", capture, "--format", name, "-o", tmp_path / "outer/out")
    os.lchown(tmp_path / "inner", STRANGER, STRANGER)
    refused(*command, env=SUDO, saying="another user's")
    assert not list((tmp_path / "real").iterdir())
    os.lchown(tmp_path / "inner", NOBODY, NOBODY)
    succeed(*command, env=SUDO)
    assert (tmp_path / "real/out").exists()


@pytest.mark.parametrize("name", ["ascend", *FILE_FORMATS])
def test_a_failed_write_leaves_everything_as_it_was(capture, tmp_path, name):
    old = tmp_path / f"run.{name}"
    old.write_text("old")
    limit = ["prlimit", f"--fsize={20_000 if name == 'ascend' else 400}"]
    command = ("export", capture, "--format", name, "-o", tmp_path, "--force")
    refused(*command, wrapper=limit, saying="File too large")
    assert list(tmp_path.iterdir()) == [old]
    assert old.read_text() == "old"


def test_a_rank_is_replaced_whole_or_not_at_all(capture, tmp_path):
    succeed("export", capture, "-o", tmp_path)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    for path in files:
        path.write_text("old")
    limit = ["prlimit", "--fsize=20000"]
    refused("export", capture, "-o", tmp_path, "--force", wrapper=limit, saying="File too large")
    found = {path: path.read_text() for path in tmp_path.rglob("*") if path.is_file()}
    assert found == dict.fromkeys(files, "old")


def test_no_export_replaces_a_capture(capture, tmp_path):
    unsuffixed = tmp_path / "run"
    unsuffixed.write_bytes(capture.read_bytes())
    command = ("export", unsuffixed, "--format", "db", "-o", unsuffixed, "--force")
    refused(*command, saying="is a capture")
    assert unsuffixed.read_bytes() == capture.read_bytes()


def test_a_killed_export_leaves_no_half_file(tmp_path):
    capture = make_capture(tmp_path / "long.msbpf", steps=2000)
    export = Run("export", capture, "--format", "db", "-o", tmp_path / "out")
    io = Path(f"/proc/{export.process.pid}/io")
    wait_until(lambda: "wchar: 0\n" not in io.read_text(), "the first write")
    export.kill()
    assert {path.name for path in tmp_path.iterdir()} - {"out"} == {capture.name}


def test_a_folder_stands_for_the_captures_below_it(tmp_path):
    (tmp_path / "in/deeper").mkdir(parents=True)
    (tmp_path / "in/notes.txt").write_text("no capture")
    for rank, place in enumerate(["in", "in/deeper", "in", "in"]):
        last = make_capture(tmp_path / place / f"{9 - rank}.msbpf", rank=rank)
    jobs = report_jobs(tmp_path / "in", last, "--jobs", 1)
    assert [job["rank"] for job in jobs] == [0, 1, 2, 3]
    assert report_jobs(tmp_path / "in", "--jobs", 4) == jobs
    contents = []
    for workers in (1, 4):
        folder = tmp_path / str(workers)
        succeed("export", tmp_path / "in", "--jobs", workers, "-o", folder)
        assert len(ranks_in(folder)) == 4
        contents.append({p.relative_to(folder): p.read_bytes() for p in folder.rglob("*.*")})
    assert contents[0] == contents[1]


def test_a_capture_without_the_steps_is_left_out(tmp_path):
    make_capture(tmp_path / "short.msbpf", steps=10)
    make_capture(tmp_path / "long.msbpf", steps=20, rank=1)
    result = run("export", tmp_path, "--steps", "15-16", "--format", "folded", "-o", tmp_path)
    assert result.status == 0
    assert "short.msbpf has none of the steps" in result.stderr
    assert (tmp_path / "long.steps-15-16.folded").read_text().startswith("rank 1 ")


def test_bad_input_is_named_and_nothing_is_written(capture, tmp_path):
    output = ("-o", tmp_path / "out")
    refused("export", tmp_path, *output, saying="holds no *.msbpf")
    refused("export", capture, "--steps", "90-99", *output, saying="none of the steps")
    (tmp_path / "bad.msbpf").write_text("This is only some text.")
    refused("export", capture, tmp_path, "--jobs", 2, *output, saying="bad.msbpf is not a capture")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "wrong",
    [
        ("--format", "pdf"),
        ("--format", "db,"),
        ("--framework", "tf"),
        ("--worker-name", "../up"),
        ("--worker-name", "w" * 226),
        ("--jobs", "0"),
        ("--output", ""),
    ],
    ids=lambda wrong: " ".join(wrong)[:24],
)
def test_wrong_usage(capture, tmp_path, wrong):
    refused("export", capture, *wrong, saying=wrong[0], status=2, cwd=tmp_path)
