"""A real Dask cluster and a real S3 server, each in processes of their own on the loopback address."""

import json
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest

HOST = "127.0.0.1"
KEYS = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_REGION": "us-east-1"}


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def eventually(condition, seconds=120):
    until = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < until, "it never happened"
        time.sleep(0.05)
    return found


@contextmanager
def running(*command, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet | options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def dask_cluster(folder, workers=2):
    """Gives the scheduler's address and the workers' processes."""
    from distributed import Client

    address = f"tcp://{HOST}:{free_ports(1)[0]}"
    dask = sys.executable, "-m", "dask"
    local = "--no-dashboard", "--dashboard-address", f"{HOST}:0"
    with ExitStack() as stack:
        stack.enter_context(running(*dask, "scheduler", "--host", address, *local, cwd=folder))
        worker = *dask, "worker", address, "--host", HOST, *local, "--nthreads", 1, "--no-nanny"
        processes = [
            stack.enter_context(running(*worker, "--memory-limit", 0, cwd=folder)) for _ in range(workers)
        ]
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
        yield address, processes


@contextmanager
def s3_server(folder):
    """Gives the variables that a client needs. The server makes a bucket when it is first written to."""
    weed = shutil.which("weed")
    if not weed:
        pytest.skip("SeaweedFS is not installed")
    credentials = {"accessKey": KEYS["AWS_ACCESS_KEY_ID"], "secretKey": KEYS["AWS_SECRET_ACCESS_KEY"]}
    identity = {"name": "tester", "credentials": [credentials], "actions": ["Admin", "Read", "List", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{own}" for part in ("master", "volume", "filer", "s3") for own in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    options = ports | {"ip": HOST, "ip.bind": HOST, "dir": folder, "master.telemetry": "false"}
    options |= {"s3": "true", "s3.config": folder / "s3.json", "s3.port.iceberg": 0}
    options |= {"master.volumeSizeLimitMB": 64, "volume.max": 100, "volume.minFreeSpace": 0}
    options |= {f"{part}.localSocket": folder / part for part in ("filer", "s3")}

    def answers():
        with socket.socket() as probe:
            return probe.connect_ex((HOST, ports["s3.port"])) == 0

    with running(weed, "server", *(f"-{name}={own}" for name, own in options.items()), cwd=folder):
        eventually(answers)
        yield KEYS | {"AWS_ENDPOINT_URL": f"http://{HOST}:{ports['s3.port']}"}
