"""Against a real scheduler and two workers on loopback."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

from pipeline import load_results
from pipeline.cli.main import main
from tests.pipeline import fake
from tests.pipeline.fake import create_image, save_document, save_image

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(faked, tmp_path_factory):
    directory = tmp_path_factory.mktemp("dask")
    env = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(directory)}
    scheduler_path = directory / "scheduler.json"
    flags = [
        "--host=127.0.0.1",
        "--no-dashboard",
        "--dashboard-address=127.0.0.1:0",
        f"--scheduler-file={scheduler_path}",
    ]
    with ExitStack() as stack:
        processes = []
        for role in (["scheduler", "--port=0"], ["worker", "--nthreads=1"], ["worker", "--nthreads=1"]):
            argv = [sys.executable, "-m", "dask", *role, *flags]
            process = subprocess.Popen(argv, cwd=directory, env=env, stderr=subprocess.DEVNULL, start_new_session=True)
            processes.append(stack.enter_context(process))
            stack.callback(os.killpg, process.pid, signal.SIGKILL)
        with distributed.Client(scheduler_file=scheduler_path, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads(scheduler_path.read_text())["address"], processes[0]


def test_a_cluster_gives_the_same_rows_whatever_happens_to_its_workers(cluster, capsys, monkeypatch):
    address, scheduler_process = cluster
    # The paths are relative, and the workers are in another directory: they cannot open these files themselves.
    inputs = [save_image(f"{index}.png", index % 6) for index in range(12)] + ["gone.png"]
    documents = [save_document(name, [create_image(0), create_image(1)]) for name in ("a.tif", "a.pdf")]
    assert main(["run", *inputs, *documents, "-o", "local.json", "--workers=1"]) == 1
    assert main(["run", *inputs, *documents, "-o", "remote.json", "--cluster", address]) == 1
    assert Path("remote.json").read_bytes() == Path("local.json").read_bytes()
    builds = fake.get_state_path("built").read_text().splitlines()
    assert len(builds) == len(set(builds))  # once in each process

    assert main(["run", "0.png", "--allow=", "--cluster", address]) == 2
    assert "allow is empty" in capsys.readouterr().err

    save_image("3.png", 3, width=fake.CRASH_ONCE_WIDTH)
    save_image("8.png", 2, width=fake.CRASH_WIDTH)
    assert main(["run", *inputs, "-o", "killed.json", "--mask", "masks", "--cluster", address]) == 1
    rows = list(load_results("killed.json"))
    assert [row.image for row in rows] == inputs
    assert [row.image for row in rows if hasattr(row, "error")] == ["8.png", "gone.png"]
    assert "keeps killing its worker" in rows[8].error
    assert len(list(Path("masks").glob("*.png"))) == 11
    assert len(fake.get_state_path("died").read_text().split()) <= 1 + 3

    # Workers that are paused for longer than the no-worker timeout do not end the job.
    monkeypatch.setattr("pipeline.batch.cluster._NO_WORKER_TIMEOUT", 0.05)
    monkeypatch.setattr("pipeline.batch.cluster._POLL_INTERVAL", 0.05)
    with distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        client.run(lambda dask_worker: dask_worker.periodic_callbacks["memory_monitor"].stop())
        client.run(lambda dask_worker: setattr(dask_worker, "status", distributed.Status.paused))
        unpause = [lambda dask_worker: setattr(dask_worker, "status", distributed.Status.running)]
        threading.Timer(0.7, client.run, unpause).start()
        assert main(["run", "0.png", "--cluster", address]) == 0

    blocking_input = save_image("blocking.png", 0, width=fake.BLOCKING_WIDTH)
    with fake.start_command("run", blocking_input, "--cluster", address, text=True) as process:
        fake.wait_until(fake.get_state_path("waiting").exists)
        scheduler_process.kill()
        assert process.communicate() == ("", "error: lost the connection to the Dask scheduler\n")


def test_a_bad_address_gets_one_line(faked):
    with fake.start_command("run", "a.png", "--cluster", "tcp://127.0.0.1:port", text=True) as process:
        assert process.communicate() == ("", "error: cannot reach a Dask scheduler at tcp://127.0.0.1:port\n")
