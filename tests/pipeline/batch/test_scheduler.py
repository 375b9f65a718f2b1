import itertools
import os
import subprocess
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from pipeline import Failure, load, process
from pipeline.batch import scheduler
from pipeline.batch.jobs import Job, JobConfig, create_jobs
from pipeline.batch.local import ProcessPool, WorkerCrashError, get_isolation_options
from pipeline.batch.transfer import JobPacker
from pipeline.batch.worker import JobRunner
from pipeline.input.page import Page
from tests.pipeline import fake
from tests.pipeline.fake import create_image, save_document, save_image

pytestmark = pytest.mark.usefixtures("faked")


def list_reader_builds():
    return [line.split() for line in fake.get_state_path("built").read_text().splitlines()]


def test_results_do_not_depend_on_the_workers():
    path = save_image("a.png", 1)
    sources = [
        path,
        Path(path).read_bytes(),
        create_image(1),
        np.asarray(create_image(1)),
        load(path),
        np.zeros(3),
        "gone",
        None,
    ] * 3
    serial, parallel = (list(process(sources, workers=workers, mask=True, crops=True)) for workers in (1, 2))
    assert serial == parallel
    assert [row.text for row in parallel[:5]] == ["café"] * 5 and all(isinstance(row, Failure) for row in parallel[5:8])
    assert parallel[0].mask.shape == (30, 100) and parallel[0].words[0].crop.shape == (10, 50, 3)
    assert {threads for _, threads, _ in list_reader_builds()} == {"1"}


def test_one_input_runs_in_process_on_every_core():
    assert [row.image for row in process([save_image("a.png", 0)], "read")] == ["a.png"]
    assert [build[:2] for build in list_reader_builds()] == [[str(os.getpid()), "None"]]


def test_a_dying_worker_loses_nothing():
    sources = [
        create_image(0),
        create_image(1, width=fake.CRASH_ONCE_WIDTH),
        create_image(0),
        create_image(0, width=fake.CRASH_WIDTH),
        create_image(5),
    ]
    rows = list(process(sources, workers=2))
    assert [getattr(row, "text", None) for row in rows] == ["Exit", "café", "Exit", None, "a,b"]
    assert "keeps killing its worker" in rows[3].error


def test_bad_options_are_raised_from_the_workers():
    with pytest.raises(ValueError, match="allow is empty"):
        list(process([create_image(0)] * 2, options={"allow": ""}, workers=2))


def test_a_pipe_is_read_once():
    os.mkfifo("pipe")
    data = Path(save_image("a.png", 0)).read_bytes()
    threading.Thread(target=Path("pipe").write_bytes, args=[data], daemon=True).start()
    assert [row.text for row in process(["pipe"])] == ["Exit"]


@pytest.mark.parametrize(("pixels", "max_job_count"), [(1000, 16), (48_000_000, 3), (150_000_000, 1), (170_000_000, 1)])
def test_jobs_and_pixels_in_flight_are_bounded(pixels, max_job_count):
    submitted = []

    def submit(job):
        submitted.append(job)
        return SimpleNamespace(done=lambda: False, result=lambda: [job])

    endless = (Job(b"", pages=(Page(page, pixels),)) for page in itertools.count())
    for done, job in zip(
        range(40), scheduler.stream_results(SimpleNamespace(size=2, submit=submit), endless), strict=False
    ):
        assert job.pages[0].number == done and len(submitted) - done == max_job_count


def test_a_lone_path_is_not_taken_for_a_list_of_letters():
    with pytest.raises(ValueError, match="list of images"):
        list(process("a.png"))


def test_a_document_uses_all_workers_and_only_its_fatal_page_fails():
    images = [create_image(index % 3) for index in range(100)]
    images[1] = create_image(0, width=fake.CRASH_WIDTH)
    path = save_document("a.tif", images)
    assert len(next(create_jobs(path)).pages) > 1
    rows = list(process([path], workers=2))
    assert [row.page for row in rows] == list(range(1, 101))
    expected = [None if index == 1 else fake.TEXTS[index % 3] for index in range(100)]
    assert [getattr(row, "text", None) for row in rows] == expected
    assert len(fake.get_state_path("died").read_text().split()) == 3
    assert len(list_reader_builds()) == 2 + 3


@pytest.mark.parametrize("name", ["a.tif", "a.pdf"])
def test_packed_jobs_give_the_same_rows_and_hold_the_file_about_once(name):
    images = [create_image(index % 3) for index in range(70)]
    noise = np.random.default_rng(0).integers(0, 256, (70, 30, 32, 3), np.uint8)
    for image, patch in zip(images, noise, strict=True):
        image.paste(Image.fromarray(patch), (68, 0))
    jobs = list(create_jobs(save_document(name, images)))
    runner = JobRunner(JobConfig(), threads=1)
    expected = [runner.run_job(job) for job in jobs]
    with closing(JobPacker(JobConfig())) as packer:
        packed_jobs = [packer.pack_job(job) for job in jobs]
    assert sum(len(job.source) for job in packed_jobs) < 1.3 * Path(name).stat().st_size
    Path(name).unlink()
    assert [runner.run_job(job) for job in packed_jobs] == expected
    assert [results[0].row.text for results in expected[-3:]] == ["café", "=1+1", "Exit"]


def test_cuda_starts_one_worker_for_each_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5")
    monkeypatch.setattr(scheduler, "count_usable_cores", lambda: 16)
    list(process([create_image(0)] * 20, options={"device": "cuda"}))
    assert sorted(build[1:] for build in list_reader_builds()) == [["8", "2"], ["8", "5"]]


def test_gpus_are_listed_by_the_driver_by_default(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(subprocess, "check_output", lambda *_, **__: "0\n1\n")
    assert scheduler.list_gpu_ids() == ["0", "1"]


def test_windows_workers_get_a_new_process_group():
    assert get_isolation_options("win32") == {"creationflags": 0x200}


def test_a_call_returns_a_value_an_exception_or_a_crash():
    with closing(ProcessPool(JobConfig(), 1)) as pool:
        with pytest.raises(WorkerCrashError):
            pool.call(fake.FakeReader.run, create_image(width=fake.CRASH_WIDTH)).result()
        with pytest.raises(RuntimeError, match="two"):
            pool.call(fake.FakeReader.run, create_image(width=fake.EXCEPTION_WIDTH)).result()
        assert pool.call(fake.FakeReader.run, create_image(0)).result().text == "Exit"
