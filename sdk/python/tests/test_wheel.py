"""The SDK as a user gets it: packed, installed elsewhere, and used by one process after another."""

import os
import subprocess
import sys

import pytest
from conftest import ROOT

JOB = """
import asyncio, sys
import paddock

assert paddock.__file__.startswith(sys.path[0])

@paddock.tool(read_only=True)
async def overdue() -> list[int]:
    print("listed")
    return [7]

def refund(order: int) -> str:
    print("refunding", order)
    return "done"

async def main(step, server=None):
    providers = {"shop": [overdue, refund]}
    async with paddock.Paddock(server=server, store="store") as p:
        if step == "finish":
            await p.runs.approve("refunds", by="ada")
            print((await p.runs.resume("refunds", providers=providers)).value)
            return
        try:
            code = "Promise.all((await shop.overdue()).map(order => shop.refund({order})))"
            await p.execute(code, providers=providers, durable=paddock.Durable("refunds", ask="writes"))
        except paddock.Paused as paused:
            print("waiting for", paused.waiting[0].input)

asyncio.run(main(*sys.argv[1:]))
"""


def python(folder, *args):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run([sys.executable, *args], cwd=folder, env=env, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    wheel = python(ROOT, "-c", "import sys, flit_core.buildapi as b; print(b.build_wheel(sys.argv[1]))", folder).stdout.strip()
    python(folder, "-m", "pip", "install", "--no-index", "--no-compile", "--disable-pip-version-check", "--target=site", wheel)
    (folder / "site/job.py").write_text(JOB)
    return folder / "site"


def test_a_refund_pauses_and_a_new_process_finishes_it(installed, server, tmp_path):
    assert (installed / "paddock/py.typed").exists()
    for step, expected in [("start", "listed\nwaiting for {'order': 7}\n"), ("finish", "refunding 7\n['done']\n")]:
        # -S leaves out every other package, so this also shows that the SDK needs none.
        done = python(tmp_path, "-S", "-W", "error", installed / "job.py", step, *filter(None, [server]))
        assert (done.stdout, done.stderr) == (expected, "")
