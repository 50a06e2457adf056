import asyncio
import contextvars
import os
import pickle
import signal
import sys
import threading

import pytest

from paddock import (
    Durable,
    Fault,
    Limits,
    OutcomeUnknown,
    Paddock,
    Paused,
    ProcessFailed,
    Provider,
    ToolError,
    _client,
    _connection,
    current_call,
    tool,
)

USER = contextvars.ContextVar("user")


async def double(n: int) -> int:
    return n * 2


def outcome_of(shared, fn):
    return shared.execute("t.f().catch(e => e.code)", providers={"t": [tool(fn, name="f")]})


async def test_context_variables_reach_handlers_and_hooks(shared, tmp_path):
    seen = []

    def plain(_=None, /):
        seen.append(USER.get())
        USER.set("a change that stays here")

    async def awaited(_=None, /):
        plain()

    def options(user, hook):
        USER.set(user)
        durable = Durable(user, needs_approval=lambda _: plain() or False)
        return {
            "providers": {"t": [plain, awaited]},
            "before_call": hook,
            "durable": durable,
            "on_event": lambda _: seen.append(USER.get()),
        }

    code = "await t.plain(); await t.awaited()"
    async with Paddock(store=tmp_path / "store") as paddock:
        await paddock.execute(code, **options("ada", plain))
        await paddock.execute(code, **options("bob", awaited))
    shared.execute(code, **options("eve", plain))
    assert seen == ["ada"] * 10 + ["bob"] * 10 + ["eve"] * 10


def test_the_current_call(shared):
    calls = []

    @tool(read_only=True)
    def look(n: int):
        calls.append(current_call())

    result = shared.execute("t.look({n: 1})", providers={"t": [look]}, before_call=calls.append)
    before, call = calls
    assert before == call
    assert (call.key, call.run_id, call.number) == (f"{result.run_id}-1", result.run_id, 1)
    assert (call.provider, call.tool, call.input, call.read_only, call.cancelled.is_set()) == ("t", "look", {"n": 1}, True, False)
    with pytest.raises(RuntimeError, match="only in a handler"):
        current_call()


async def test_blocking_handlers_all_run_at_once():
    barrier = threading.Barrier(128, timeout=20)

    def meet():
        return barrier.wait()

    async with Paddock() as paddock:
        code = "Promise.all(Array.from({length: 64}, () => t.meet()))"
        a, b = await asyncio.gather(*(paddock.execute(code, providers={"t": [meet]}) for _ in range(2)))
    assert sorted(a.value + b.value) == list(range(128))


async def test_many_runs_share_one_process():
    async with Paddock() as paddock:
        pid = paddock.pid
        results = await asyncio.gather(*(paddock.execute("t.double(input)", input={"n": n}, providers={"t": [double]}) for n in range(200)))
        assert ([result.value for result in results], paddock.pid) == (list(range(0, 400, 2)), pid)


async def test_a_cancelled_blocking_write_is_recorded_when_it_returns(tmp_path):
    started, loop = asyncio.Event(), asyncio.get_running_loop()

    def pay():
        loop.call_soon_threadsafe(started.set)
        return current_call().cancelled.wait(20)

    async with Paddock(store=tmp_path / "store") as paddock:
        task = asyncio.create_task(paddock.execute("t.pay()", providers={"t": [pay]}, durable=Durable("pay")))
        await started.wait()
        await paddock.close()
        with pytest.raises(Fault, match="CANCELLED"):
            await task
    async with Paddock(store=tmp_path / "store") as paddock:
        assert (await paddock.runs.resume("pay", providers={"t": [pay]})).value is True


def test_a_handler_that_never_returns_stalls_neither_close_nor_exit(python):
    process = python("""
        import asyncio, sys, threading
        from paddock import Paddock

        async def main():
            started = threading.Event()
            def stuck():
                started.set()
                threading.Event().wait()
            async with Paddock() as paddock:
                task = asyncio.create_task(paddock.execute("t.stuck()", providers={"t": [stuck]}))
                await asyncio.to_thread(started.wait)
            print(task.exception().code, task.exception().calls[0].status, "pydantic" in sys.modules)

        asyncio.run(main())
    """)
    assert process.communicate(timeout=20) == ("CANCELLED unknown False\n", "")


class Unprintable(Exception):
    def __str__(self):
        raise ValueError


@pytest.mark.parametrize("blocking", [True, False])
@pytest.mark.parametrize(
    ("error", "status"),
    [
        (SystemExit(1), "unknown"),
        (KeyboardInterrupt(), "unknown"),
        (asyncio.CancelledError(), "unknown"),
        (OutcomeUnknown(), "unknown"),
        (StopIteration(), "error"),
        (Unprintable(), "error"),
        (ToolError("no", data=object()), "error"),
        (ToolError("x" * (18 << 20)), "error"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_every_ending_is_answered(shared, error, status, blocking):
    def plain():
        raise error

    async def awaited():
        raise error

    assert outcome_of(shared, plain if blocking else awaited).calls[0].status == status


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


def cyclic():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    ("make", "code", "message"),
    [
        (object, "INVALID_REQUEST", "type object has no JSON form"),
        (cyclic, "INVALID_REQUEST", "holds itself"),
        (lambda: nested(200_000), "INVALID_REQUEST", "RecursionError"),
        (lambda: "x" * (18 << 20), "PAYLOAD_TOO_LARGE", "the bound is 18350080"),
    ],
)
def test_a_value_that_cannot_be_sent_fails_alone(shared, make, code, message):
    pid, value = shared.pid, make()
    (call,) = outcome_of(shared, lambda: value).calls
    assert call.status == "ok"
    assert message in call.error
    with pytest.raises(Fault, match=f"{code}: .*{message}"):
        shared.execute("1", input=value)
    assert shared.pid == pid


def test_numbers_that_json_refuses(shared):
    limit = sys.get_int_max_str_digits()
    huge = [-(7**30_000), 10**20_000, 2**4000 - 1]
    code = "[input, input.huge[0] === -(7n ** 30000n)]"
    value, exact = shared.execute(code, input={"huge": huge, 1: [float("nan"), float("-inf")], None: "é\ud800"}).value
    assert exact
    assert value.pop("huge") == huge
    assert value == {"1": [None, None], "null": "é\ud800"}
    assert shared.execute("input", input=float("inf")).value is None
    assert sys.get_int_max_str_digits() == limit


async def test_a_large_value():
    async with Paddock(args="--max-message=64MiB") as paddock:
        result = await paddock.execute("'x'.repeat(40e6)", limits=Limits(memory=512 << 20))
    assert result.value.count("x") == len(result.value) == 40_000_000


def test_none_is_an_input_and_no_input_is_none(shared):
    session = shared.execute("1", session="new", input=5).execution_id
    assert shared.execute("input", session=session).value == 5
    assert shared.execute("input === null", session=session, input=None).value is True
    shared.release(session)


async def test_an_event_hook_that_raises_cancels_the_run():
    started, stopped = asyncio.Event(), asyncio.Event()

    async def hang():
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            stopped.set()

    async def on_event(event):
        await started.wait()
        raise LookupError(event.call_started.tool)

    async with Paddock() as paddock:
        with pytest.raises(LookupError, match="hang") as caught:
            await paddock.execute("t.hang()", providers={"t": [hang]}, on_event=on_event)
        await stopped.wait()
    assert [(call.tool, call.status) for call in caught.value.__cause__.calls] == [("hang", "unknown")]


async def test_an_event_hook_that_raises_too_late_still_gives_the_calls():
    async def on_event(_):
        while paddock._connection._requests:
            await asyncio.sleep(0.01)
        raise LookupError

    async with Paddock() as paddock:
        with pytest.raises(LookupError) as caught:
            await paddock.execute("t.double({n: 1})", providers={"t": [double]}, on_event=on_event)
    assert "already succeeded" in caught.value.__cause__.message
    assert [call.status for call in caught.value.__cause__.calls] == ["ok"]


def test_faults_can_be_pickled(shared):
    with pytest.raises(Paused) as caught:
        shared.execute("console.log(1); await t.double({n: 1})", providers={"t": [double]}, durable=Durable("pickled", ask="t.double"))
    for fault in (caught.value, ProcessFailed("PROCESS_FAILED", "gone")):
        copy = pickle.loads(pickle.dumps(fault))
        assert (type(copy), vars(copy), str(copy)) == (type(fault), vars(fault), str(fault))
    assert (caught.value.state, caught.value.waiting[0].input) == ("waiting", {"n": 1})


@pytest.mark.parametrize(("how", "expected"), [({"value": 5}, 5), ({"error": "it bounced"}, "bounced"), ({"again": True}, "paid")])
def test_resolving_a_call_in_doubt(shared, how, expected):
    attempts, id = [], f"doubt-{min(how)}"

    def pay():
        attempts.append(current_call().key)
        if len(attempts) == 1:
            raise OutcomeUnknown
        return "paid"

    with pytest.raises(Paused):
        shared.execute("t.pay().catch(e => e.message.slice(-7))", providers={"t": [pay]}, durable=Durable(id, max_wait=60))
    with pytest.raises(TypeError, match="exactly one"):
        shared.runs.resolve(id, 1, by="ada", value=None, again=True)
    shared.runs.resolve(id, 1, by="ada", **how)
    assert shared.runs.resume(id, providers={"t": [pay]}).value == expected


def test_a_misspelt_option_is_an_error(shared):
    with pytest.raises(TypeError, match="befor_call"):
        shared.execute("1", befor_call=print)


def test_the_code_tool(shared):
    code_tool = shared.code_tool(stateful=True)
    assert code_tool.definitions[0].keys() == {"name", "description", "input_schema"}
    assert code_tool.call("execute", '{"code": ').is_error
    image = code_tool.call("execute", """{"code": "'data:image/png;base64,AP8='"}""")
    assert [(a.mime_type, a.data) for a in image.attachments] == [("image/png", b"\0\xff")]
    failed = code_tool.call("execute", {"code": "null.id"})
    assert (failed.is_error, failed.fault.code, failed.fault.line) == (True, "PROGRAM_ERROR", 1)
    code_tool.close()
    with pytest.raises(Fault, match="EXECUTION_NOT_FOUND"):
        shared.execute("1", session=failed.result.execution_id)

    shared.release(code_tool.call("execute", {"code": "1"}).result.execution_id)
    code_tool.close()


def test_the_same_key_gives_the_same_durable_run(shared):
    def first_call():
        return shared.code_tool(durable=Durable(scope="chat")).call("execute", {"code": "Math.random()"}, key="call_1")

    assert first_call().text == first_call().text


@pytest.mark.parametrize("ending", ["kill", "cancel"])
async def test_a_program_that_was_cut_short_repeats_nothing_when_it_comes_again(tmp_path, ending):
    paid, looks = [], []

    def pay():
        paid.append(1)

    @tool(read_only=True)
    async def look():
        looks.append(1)
        if len(looks) == 1:
            os.kill(paddock.pid, signal.SIGKILL) if ending == "kill" else first.cancel()
            await asyncio.Event().wait()

    program = {"code": "await t.pay(); await t.look(); return 1"}
    async with Paddock(store=tmp_path / "store") as paddock:
        tools = await paddock.code_tool(providers={"t": [pay, look]}, durable=Durable(scope="chat"))
        first = asyncio.create_task(tools.call("execute", program, key="call_1"))
        with pytest.raises(ProcessFailed if ending == "kill" else asyncio.CancelledError):
            await first
        await paddock._connection.close()  # The next process does not know the conversation.
        assert ((await tools.call("execute", program, key="call_2")).text, paid) == ("Result: 1", [1])
        await asyncio.gather(tools.call("execute", program), tools.call("execute", program))
        assert paid == [1, 1, 1]


def test_only_the_latest_unfinished_programs_are_remembered(shared, monkeypatch):
    monkeypatch.setattr(_client, "MAX_UNFINISHED", 2)
    tools = shared.code_tool(providers={"t": [double]}, durable=Durable(scope="many", ask="writes"))
    codes = [f"t.double({{n: {n}}})" for n in range(3)]
    assert all(tools.call("execute", {"code": code}).unfinished for code in codes)
    assert list(tools._inner._unfinished) == codes[1:]


def test_a_policy_that_gives_no_answer_asks(shared):
    with pytest.raises(Paused):
        shared.execute("t.double({n: 1})", providers={"t": [double]}, durable=Durable("silent", needs_approval=lambda _: None))


@pytest.mark.parametrize("hook", [lambda _: 0, lambda _: "", lambda _: [], False])
def test_a_falsy_answer_or_hook_refuses_the_call(shared, hook):
    with pytest.raises(Fault) as caught:
        shared.execute("t.double({n: 1})", providers={"t": [double]}, before_call=hook)
    assert caught.value.calls[0].status == "refused"


def test_generators_in_options_can_be_used_again(shared):
    durable, provider = Durable("twice", ask=iter(["writes"])), Provider(iter([double]))
    for _ in range(2):
        with pytest.raises(Paused):
            shared.execute("t.double({n: 1})", providers={"t": provider}, durable=durable)
        shared.runs.delete("twice")


def test_a_mapping_names_its_tools(shared):
    assert shared.execute("t.twice({n: 2})", providers={"t": {"twice": lambda n: n * 2}}).value == 4


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        ({"limits": {"timeout": 1}}, r"Limits\(timeout="),
        ({"limits": Limits(timeout=float("inf"))}, "finite number of seconds"),
        ({"durable": "x"}, r"Durable\("),
        ({"providers": [double]}, r'\{"name": \[function'),
    ],
)
def test_an_option_of_the_wrong_kind_names_its_cure(shared, options, cure):
    with pytest.raises((TypeError, ValueError), match=cure):
        shared.execute("1", **options)


def test_an_answer_that_is_too_deep_keeps_the_calls(shared, monkeypatch):
    def decode(line, decode=_connection.decode):
        if "bottomless" in line:  # How deep Python can go depends on its version.
            raise RecursionError
        return decode(line)

    monkeypatch.setattr(_connection, "decode", decode)
    code = "await t.double({n: 1}); await t.fail().catch(() => {}); return 'bottomless'"
    with pytest.raises(Fault, match="nested too deeply") as caught:
        shared.execute(code, providers={"t": [double, tool(lambda: 1 / 0, name="fail")]}, before_call=lambda _: None)
    assert [(c.number, c.provider, c.tool, c.status) for c in caught.value.calls] == [(1, "t", "double", "ok"), (2, "t", "fail", "error")]
