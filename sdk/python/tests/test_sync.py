import asyncio
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from paddock import Fault, ProcessFailed, SyncPaddock, current_call


def test_threads_share_one_process_and_a_handler_may_run_a_program():
    def inner(n: int):
        return paddock.execute("input * 2", input=n).value, paddock.pid

    paddock = SyncPaddock()
    with ThreadPoolExecutor(8) as pool:
        values = list(pool.map(lambda n: paddock.execute("input * 2", input=n).value, range(32)))
    assert values == list(range(0, 64, 2))
    assert paddock.execute("t.inner({n: 1})", providers={"t": inner}).value == [2, paddock.pid]
    paddock.close()
    paddock.close()
    assert paddock.pid is None
    with pytest.raises(ProcessFailed, match="closed"):
        paddock.execute("1")


def test_closing_ends_another_thread_s_run():
    def wait():
        pool.submit(paddock.close)
        current_call().cancelled.wait(20)

    with ThreadPoolExecutor(1) as pool, SyncPaddock() as paddock, pytest.raises(Fault, match="CANCELLED"):
        paddock.execute("await t.wait(); await new Promise(done => setTimeout(done, 20000))", providers={"t": [wait]})


async def test_it_works_inside_a_running_loop(shared):
    async def elsewhere():
        return asyncio.get_running_loop() is not loop

    loop = asyncio.get_running_loop()
    assert shared.execute("t.elsewhere()", providers={"t": [elsewhere]}).value is True


def test_waiting_on_its_own_loop_is_an_error(shared):
    with pytest.raises(RuntimeError, match="cannot call its own SyncPaddock"):
        shared.execute("console.log(1)", on_event=lambda _: shared.execute("1"))


def test_a_hook_that_exits_stops_no_other_run(shared):
    with pytest.raises(SystemExit):
        shared.execute("console.log(1)", on_event=lambda _: sys.exit())
    assert shared.execute("2").value == 2


def test_ctrl_c_cancels_the_run(python):
    process = python("""
        import asyncio, signal
        from paddock import SyncPaddock

        async def hang():
            print("started", flush=True)
            try:
                await asyncio.Event().wait()
            finally:
                print("stopped")

        signal.signal(signal.SIGINT, signal.default_int_handler)
        with SyncPaddock() as paddock:
            try:
                paddock.execute("t.hang()", providers={"t": [hang]})
            except KeyboardInterrupt:
                print(paddock.execute("'still there'").value)
    """)
    assert process.stdout.readline() == "started\n"
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=20) == ("stopped\nstill there\n", "")


def test_a_forked_child_gets_an_error_and_harms_nothing(python):
    process = python("""
        import os, sys
        from paddock import SyncPaddock

        with SyncPaddock() as paddock:
            paddock.execute("t.getpid()", providers={"t": [os.getpid]})  # This leaves an idle thread, which the child will lack.
            if os.fork() == 0:
                try:
                    paddock.execute("1")
                except RuntimeError as error:
                    print(error)
                with SyncPaddock() as own:
                    sys.exit(own.execute("t.getpid()", providers={"t": [os.getpid]}).value != os.getpid())
            print(os.wait()[1], paddock.execute("2").value)
    """)
    assert process.communicate(timeout=20)[0] == "A Paddock cannot be used after a fork. Make another in this process.\n0 2\n"


def test_the_process_ends_when_nothing_can_use_it():
    paddock = SyncPaddock()
    tools, pid, thread = paddock.code_tool(), paddock.pid, paddock._loop._thread
    del paddock
    assert tools.call("execute", {"code": "1"}).text == "Result: 1"
    del tools
    thread.join(5)
    assert not thread.is_alive()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
