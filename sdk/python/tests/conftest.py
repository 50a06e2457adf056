import asyncio
import inspect
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from paddock import SyncPaddock

ROOT = Path(__file__).parent.parent


def pytest_configure():
    if not os.access(os.environ.get("PADDOCK_BINARY", ""), os.X_OK):
        raise pytest.UsageError("Set PADDOCK_BINARY to the path of a paddock binary, which `go build ./cmd/paddock` makes.")
    os.environ["PADDOCK_BINARY"] = os.path.abspath(os.environ["PADDOCK_BINARY"])
    for name in [name for name in os.environ if re.match("PADDOCK_(?!BINARY$)|NATS_", name)]:
        del os.environ[name]


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Runs an async test on a loop of its own, and fails it if it hangs or if anything raised where nobody looked."""
    test = pyfuncitem.obj
    if not inspect.iscoroutinefunction(test):
        return None
    unhandled = []

    async def main():
        asyncio.get_running_loop().set_exception_handler(lambda _, context: unhandled.append(context))
        await asyncio.wait_for(test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}), 30)

    asyncio.run(main())
    assert not unhandled
    return True


@pytest.fixture(scope="session")
def fleet():
    command = [os.environ["PADDOCK_BINARY"], "dev", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0", "--grace", "1ms"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as dev:
        log = ""
        while "worker ready" not in log:
            line = dev.stderr.readline()
            assert line, log
            log += line
        drain = threading.Thread(target=dev.stderr.read)
        drain.start()
        yield re.search(r'"broker listening" url=(\S+)', log)[1]
        dev.send_signal(signal.SIGTERM)
        drain.join()


@pytest.fixture(params=["embedded", "fleet"])
def server(request):
    return request.getfixturevalue("fleet") if request.param == "fleet" else None


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """One process for all the tests that leave it as they found it. Its lines have up to 17.5 MiB."""
    with SyncPaddock(store=tmp_path_factory.mktemp("store"), args="--max-message=1MiB") as paddock:
        yield paddock


@pytest.fixture
def python():
    """Starts a script in a Python of its own, which can import the SDK."""
    started = []

    def start(script, *args):
        command = [sys.executable, "-c", inspect.cleandoc(script), *args]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(ROOT / "src")}, text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
