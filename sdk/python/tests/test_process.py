import asyncio
import os
import select
import signal
import sys
import textwrap

import pytest

from paddock import Fault, Paddock, ProcessFailed, _connection

PRELUDE = """
import json, os, signal, subprocess, sys
def read():
    return json.loads(sys.stdin.readline() or sys.exit())
def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":")), flush=True)
def refuse(id, message):
    send(id=id, error={"code": -32600, "message": message, "data": {"error": {"code": "INVALID_REQUEST", "message": message}}})
def greet():
    send(id=read()["id"], result={"protocol": 1, "maxLine": 1 << 20})
"""
CALL = '"params":{"request":2,"provider":"t","tool":"print","runId":"r","number":1,"key":"r-1"'


@pytest.fixture
def fake(tmp_path):
    """Makes a binary of a few lines of Python."""

    def make(body):
        (tmp_path / "fake.py").write_text(PRELUDE + textwrap.dedent(body))
        path = tmp_path / "fake"
        path.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$0.py" "$@"\n')
        path.chmod(0o700)
        return path

    return make


async def failure(**settings):
    paddock = Paddock(on_stderr=lambda _: None, **settings)
    with pytest.raises(ProcessFailed) as caught:
        await paddock.execute("1")
    await paddock.close()
    assert (caught.value.code, caught.value.retryable, paddock.pid) == ("PROCESS_FAILED", False, None)
    return caught.value.message


async def test_a_missing_binary_is_named(tmp_path):
    missing = str(tmp_path / "missing")
    for settings, name in [
        ({"binary": missing}, f"{missing} (from the binary option)"),
        ({"env": {"PADDOCK_BINARY": missing}}, f"{missing} (from PADDOCK_BINARY)"),
        ({"env": {"PADDOCK_BINARY": "", "PATH": str(tmp_path)}}, "paddock (from the PATH)"),
    ]:
        message = await failure(**settings)
        assert name in message
        assert "go install ./cmd/paddock" in message


async def test_an_old_binary_is_named(fake, monkeypatch):
    without_serve = fake("print('paddock: unexpected argument serve (see `paddock --help`)', file=sys.stderr); sys.exit(2)")
    monkeypatch.setattr(_connection, "PROTOCOL", 999)
    for binary in (without_serve, os.environ["PADDOCK_BINARY"]):
        message = await failure(binary=binary)
        assert f"{binary} (from the binary option) is too old" in message
        assert "go install ./cmd/paddock" in message


async def test_wrong_settings_are_not_blamed_on_the_binary(tmp_path):
    message = await failure(args="--no-such-flag")
    assert "exited with status 2" in message
    assert "--no-such-flag" in message
    assert "too old" not in message
    with pytest.raises(Fault, match=r"INVALID_REQUEST: .*missing\.json"):
        await Paddock(openapi={"api": tmp_path / "missing.json"}, on_stderr=lambda _: None).__aenter__()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("print('hello', flush=True)", "breaks the protocol: 'hello'"),
        ("print('[]', flush=True)", "breaks the protocol"),
        ("send(id=2)", "breaks the protocol"),
        ("refuse(None, 'your line was too long')", "your line was too long"),
        ("print('x' * (2 << 20), end='', flush=True)", "a line of more than 1048576 bytes"),
        ("os.close(1)", "closed its output"),
        ("os.kill(os.getpid(), signal.SIGTERM)", "was killed by SIGTERM"),
        ("subprocess.Popen('cat'); os._exit(3)", "exited with status 3"),
    ],
)
async def test_a_broken_process_fails_what_is_pending(fake, body, expected):
    message = await failure(binary=fake(f"greet(); read(); print('.' * 9000, 'last words', file=sys.stderr); {body}; signal.pause()"))
    assert expected in message
    assert "not undone" in message
    assert message.endswith("last words")
    assert len(message) < 5000


async def test_a_process_that_never_answers_is_ended(fake, monkeypatch):
    monkeypatch.setattr(_connection, "START_TIMEOUT", 0.1)
    assert "did not answer within 0.1 s" in await failure(binary=fake("signal.pause()"))


async def test_another_program_is_not_taken_for_paddock(fake):
    assert "does not answer as paddock does" in await failure(binary=fake("send(id=read()['id'], result={}); read()"))


async def test_cancelling_and_closing_are_bounded(fake, monkeypatch):
    asked = asyncio.Event()
    binary = fake("greet(); read(); print('asked', file=sys.stderr); signal.pause()")
    async with Paddock(binary=binary, on_stderr=lambda _: asked.set()) as paddock:
        monkeypatch.setattr(_connection, "GRACE", 0.2)
        pid, task = paddock.pid, asyncio.create_task(paddock.execute("1"))
        await asked.wait()
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


async def test_what_a_process_may_send(fake):
    deep = "'[' * 400_000 + ']' * 400_000"
    binary = fake(f"""
        greet(); read()
        send(method="news", params={{}})
        send(id=1, method="question", params={{}})
        send(id=2, method="call", params={{"request": 99}})
        print('{{"jsonrpc":"2.0","id":3,"method":"call",{CALL},"input":' + {deep} + '}}}}', flush=True)
        answers = [read()["error"] for _ in range(3)]
        print('{{"jsonrpc":"2.0","id":2,"result":{{"value":' + {deep} + '}}}}', flush=True)
        send(id=read()["id"], result={{"value": answers, "logs": [{{"level": "log", "text": "hi", "new": 1}}], "new": 1}})
        read()
    """)
    async with Paddock(binary=binary) as paddock:
        with pytest.raises(Fault, match="nested too deeply"):
            await paddock.execute("1")
        unknown, late, too_deep = (await paddock.execute("1")).value
    assert (unknown["code"], late["data"]["status"], too_deep["data"]["status"]) == (-32601, "refused", "refused")


async def test_a_call_that_is_cancelled_before_it_starts_is_refused(fake):
    def write():
        return "it ran"

    binary = fake(f"""
        greet(); read()
        os.write(1, b'{{"jsonrpc":"2.0","id":1,"method":"call",{CALL}}}}}\\n{{"jsonrpc":"2.0","method":"cancel","params":{{"id":1}}}}\\n')
        send(id=2, result={{"value": read()}})
        read()
    """)
    async with Paddock(binary=binary) as paddock:
        assert (await paddock.execute("1", providers={"t": [write]})).value["error"]["data"]["status"] == "refused"


async def test_settings_reach_the_process(fake, tmp_path, capsys):
    binary = fake("""
        greet()
        print("a warning", file=sys.stderr)
        send(id=read()["id"], result={"value": [sys.argv[1:], dict(os.environ)]})
        read()
    """)
    settings = {"server": "nats://u:secret@127.0.0.1:1", "credential": "secret", "env": {"EXTRA": "1"}}
    async with Paddock(binary=binary, mcp="a.json", store=tmp_path, packages="lib", args="--timeout=1s", **settings) as paddock:
        args, env = (await paddock.execute("1")).value
    assert args == ["serve", "--mcp=a.json", f"--store={tmp_path}", "--packages=lib", "--timeout=1s"]
    assert (env["PADDOCK_SERVER"], env["PADDOCK_CREDENTIAL"], env["EXTRA"]) == (settings["server"], "secret", "1")
    assert "secret" not in repr(paddock)
    assert capsys.readouterr().err == "a warning\n"


async def test_calls_that_race_start_one_process_and_none_after_close(fake):
    binary = fake("""
        greet()
        while (request := read())["params"]["code"] != "exit":
            send(id=request["id"], result={"value": os.getpid()})
    """)
    paddock, pids = Paddock(binary=binary), set()
    for _ in range(2):
        pids |= {result.value for result in await asyncio.gather(*(paddock.execute("pid") for _ in range(20)))}
        with pytest.raises(ProcessFailed, match="status 0"):
            await paddock.execute("exit")
    assert len(pids) == 2
    await asyncio.gather(paddock.close(), paddock.close())
    with pytest.raises(ProcessFailed, match="closed"):
        await paddock.execute("pid")
    assert paddock.pid is None


async def test_a_caller_that_gives_up_does_not_cancel_the_start():
    paddock = Paddock()
    impatient, patient = (asyncio.create_task(paddock.execute("1")) for _ in range(2))
    asyncio.get_running_loop().call_soon(impatient.cancel)
    assert (await patient).value == 1
    assert impatient.cancelled()
    await paddock.close()


async def test_a_second_loop_is_an_error():
    async with Paddock() as paddock:
        with pytest.raises(RuntimeError, match="another event loop"):
            await asyncio.to_thread(asyncio.run, asyncio.wait_for(paddock.execute("1"), 5))


@pytest.mark.parametrize("forks", [False, True])
def test_the_process_does_not_outlive_its_parent(python, tmp_path, forks):
    # The binary inherits the writing end of this pipe, so the pipe ends when the binary does.
    fifo, wrapper = tmp_path / "fifo", tmp_path / "paddock"
    os.mkfifo(fifo)
    wrapper.write_text(f'#!/bin/sh\nexec "$PADDOCK_BINARY" "$@" 9>"{fifo}"\n')
    wrapper.chmod(0o700)
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as lifeline:
        parent = python(
            """
            import os, sys
            from paddock import SyncPaddock

            paddock = SyncPaddock(binary=sys.argv[1])
            value = paddock.execute("1").value
            if sys.argv[2] == "False" or os.fork():  # A forked child keeps the binary's input open.
                print(value, flush=True)
            sys.stdin.read()
            os._exit(0)
            """,
            str(wrapper),
            str(forks),
        )
        assert parent.stdout.readline() == "1\n"
        assert not select.select([lifeline], [], [], 0)[0]
        parent.send_signal(signal.SIGKILL)
        assert select.select([lifeline], [], [], 20)[0]


async def test_a_refused_version_is_known_by_its_code(fake):
    assert "is too old" in await failure(binary=fake("refuse(read()['id'], 'in other words'); read()"))


async def test_paths_mean_the_same_when_the_process_starts_again(fake, tmp_path, monkeypatch):
    fake("greet(); send(id=read()['id'], result={'value': [os.getcwd(), sys.argv[2]]}); read()")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    async with Paddock(binary="~/fake", packages="~/lib") as paddock:
        monkeypatch.chdir(tmp_path.parent)
        await paddock._connection.close()
        assert (await paddock.execute("1")).value == [str(tmp_path), f"--packages={tmp_path}/lib"]
