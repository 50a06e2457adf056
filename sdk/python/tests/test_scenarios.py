"""Runs ../scenarios.json, which explains its own format."""

import asyncio
import json
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ROOT

from paddock import Durable, Fault, Limits, OutcomeUnknown, Paddock, Paused, ProcessFailed, ToolError, current_call, tool

SCENARIOS = {s["name"]: s["steps"] for s in json.loads((ROOT.parent / "scenarios.json").read_bytes())["scenarios"]}


def snake(name):
    return re.sub("[A-Z]", lambda m: "_" + m[0].lower(), name)


def part(value, key):
    if isinstance(value, dict):
        return value[key if key in value else snake(key)]
    return getattr(value, snake(key))


def check(actual, expected, path):
    if isinstance(expected, dict):
        for key, value in expected.items():
            check(part(actual, key), value, f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(actual) == len(expected), (path, actual)
        for index, value in enumerate(expected):
            check(actual[index], value, f"{path}[{index}]")
    elif isinstance(expected, str) and expected.startswith("~"):
        assert re.search(expected[1:], actual), (path, actual)
    else:
        assert (type(actual), actual) == (type(expected), expected), path


def seconds(milliseconds):
    return milliseconds and milliseconds / 1000


class Player:
    def __init__(self, **settings):
        self.settings = settings
        self.paddock = Paddock(**settings)
        self.named, self.refunds, self.events = {}, [], []
        self.hanging, self.stopped = asyncio.Event(), asyncio.Event()

    def providers(self):
        @tool(read_only=True)
        def echo(value, /):
            return value

        @tool(read_only=True)
        async def double(n: int) -> int:
            return n + n

        @tool(read_only=True, name="bytes")
        def count(size: int) -> bytes:
            return (bytes(range(256)) * (size // 256 + 1))[:size]

        @tool(read_only=True)
        def key():
            return current_call().key

        def missing():
            raise ToolError("no such row", code="NOT_FOUND", data={"id": 7})

        def crash():
            raise RuntimeError("boom")

        async def lost():
            raise OutcomeUnknown("no answer came")

        def cycle():
            value = {}
            value["self"] = value
            return value

        async def hang():
            self.hanging.set()
            try:
                await asyncio.Event().wait()
            finally:
                self.stopped.set()

        def refund(order: int) -> str:
            self.refunds.append(order)
            return f"refunded {order}"

        return {"t": [echo, double, count, key, missing, crash, lost, cycle, hang, refund]}

    def resolve(self, value):
        if isinstance(value, dict):
            return {key: self.resolve(item) for key, item in value.items()}
        if isinstance(value, str) and value.startswith("$"):
            name, *keys = value[1:].split(".")
            value = self.named[name]
            for key in keys:
                value = part(value, key)
        return value

    def note(self, event):
        if event.log:
            self.events.append(f"log {event.log.text}")
        elif event.call_started:
            self.events.append(f"started {event.call_started.tool}")
        else:
            self.events.append(f"ended {event.call_ended.tool} {event.call_ended.status}")

    def options(self, params):
        options = {snake(key): value for key, value in params.items()} | {"providers": self.providers(), "on_event": self.note}
        if limits := params.get("limits"):
            clocks = {"timeout": seconds(limits.get("timeoutMs")), "wall_timeout": seconds(limits.get("wallTimeoutMs"))}
            options["limits"] = Limits(**clocks, memory=limits.get("memoryBytes"))
        if (durable := params.get("durable")) is not None:
            policy = (lambda call: call.input["order"] > durable["needsApproval"]) if "needsApproval" in durable else None
            options["durable"] = Durable(durable.get("id"), scope=durable.get("scope"), ask=durable.get("ask"), needs_approval=policy)

        def refuse(call):
            if call.tool == params["beforeCall"]:
                raise ToolError("not this one", code="DENIED")
            return params["beforeCall"] is not True

        return options | {"before_call": refuse} if "beforeCall" in params else options

    async def perform(self, action, params):
        paddock, options = self.paddock, self.options(params)
        match action:
            case "execute":
                return await paddock.execute(**options)
            case "invoke":
                return await paddock.invoke(options.pop("handle"), *options.pop("args"), **options)
            case "release":
                return await paddock.release(params["executionId"])
            case "restart":
                self.paddock = Paddock(**self.settings)
                return await paddock.close()
            case "codeTool":
                self.code_tool = await paddock.code_tool(**options)
                return self.code_tool.definitions
            case "callTool":
                return await self.code_tool.call(**params)
            case "runs.resume":
                durable = options.pop("durable")
                return await paddock.runs.resume(durable.id, ask=durable.ask, needs_approval=durable.needs_approval, **options)
            case "runs.decide" if params["verdict"] not in ("approve", "deny"):
                decision = {params["verdict"]: params.get("value", params.get("reason", True))}
                return await paddock.runs.resolve(params["id"], *params["calls"], by=params["by"], **decision)
            case "runs.decide":
                return await getattr(paddock.runs, params.pop("verdict"))(**params)
            case _:
                return await getattr(paddock.runs, action.removeprefix("runs."))(**params)

    async def attempt(self, action, params):
        try:
            return await self.perform(action, params)
        except Fault as fault:
            assert type(fault) is {"PAUSED": Paused, "PROCESS_FAILED": ProcessFailed}.get(fault.code, Fault)
            return fault
        except asyncio.CancelledError as cancelled:
            return cancelled.__cause__

    async def play(self, step, path):
        (action,) = step.keys() - {"gives", "fails", "as", "events", "refunds", "when"}
        for state in (self.events, self.hanging, self.stopped):
            state.clear()
        task = asyncio.create_task(self.attempt(action, self.resolve(step[action])))
        if "when" in step:
            await self.hanging.wait()
            if step["when"]["hangs"] == "cancel":
                task.cancel()
            else:
                os.kill(self.paddock.pid, signal.SIGKILL)
            await self.stopped.wait()
        outcome = self.named[step.get("as")] = await task
        assert isinstance(outcome, Fault) == ("fails" in step), (path, outcome)
        check(outcome, step.get("fails", step.get("gives", {})), path)
        check(self, {key: step[key] for key in ("events", "refunds") if key in step}, path)


async def play(steps, **settings):
    player = Player(**settings)
    try:
        for number, step in enumerate(steps, 1):
            await asyncio.wait_for(player.play(step, f"step {number}"), 60)
    finally:
        await player.paddock.close()


@pytest.fixture(scope="module")
def plays(request, fleet, tmp_path_factory):
    """Starts all the selected scenarios, several at a time, since some spend seconds waiting for a lease to run out."""
    with ThreadPoolExecutor(6) as pool:

        def start(where, name):
            settings = {"server": fleet if where == "fleet" else None, "store": tmp_path_factory.mktemp("store")}
            return pool.submit(asyncio.run, play(SCENARIOS[name], **settings))

        selected = [item.callspec.params for item in request.session.items if item.originalname == "test_scenario"]
        yield {(params["where"], params["name"]): start(**params) for params in reversed(selected)}


@pytest.mark.parametrize("where", ["embedded", "fleet"])
@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(plays, where, name):
    plays[where, name].result()
