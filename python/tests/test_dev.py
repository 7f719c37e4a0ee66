"""Against `agent-reach dev`."""

import asyncio
import random
import re
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from types import SimpleNamespace
from typing import get_args

import httpx
import pytest
from support import ROOT

from agent_reach import DEFAULT_PROMPT, AsyncClient, Client, GatewayError, _types, parse_json


@pytest.fixture
def client(dev, key, connect):
    return connect(dev.url, key)


def test_a_write_whose_answer_is_lost_takes_effect_once(dev, key, system, serve, connect):
    def pass_on(request):
        answer = httpx.post(dev.url + request.url, content=request.text, headers={"authorization": f"Bearer {key}"})
        return {"fault": "close"} if len(link.requests) == 1 else {"http": answer.status_code, "text": answer.text}

    link = serve(pass_on)
    reply = connect(link.url).reach("refund.create", {"amount": 20})
    assert (reply["status"], reply["replayed"], len(system.requests)) == ("succeeded", True, 1)


def test_a_plan_runs_its_loop_and_its_repeat_is_a_duplicate(client, system):
    steps = [{"id": "each", "for_each": "[31, 32]", "ability_id": "refund.create", "params": {"amount": "${item}"}}]
    accepted = client.plan(steps, "${steps.each.output.size()}")
    assert client.wait(accepted["action_id"])["output"] == 2
    assert client.plan(steps, "${steps.each.output.size()}")["error"]["code"] == "duplicate"
    assert len(system.requests) == 2


def test_a_select_gives_its_value_as_the_output(client):
    assert client.reach("order.get", {"order_id": "A1001"}, select="size([output])")["output"] == 1


def test_an_unknown_write_is_repeated_only_under_a_key_of_the_callers(client, system):
    system.fault = {"http": 500}
    assert client.reach("refund.create", {"amount": 20})["status"] == "unknown"
    system.fault = {}
    assert client.reach("refund.create", {"amount": 20})["error"]["code"] == "duplicate"
    assert client.call_tool("refund_create", '{"amount": 20}')["error"]["code"] == "duplicate"
    assert len(system.requests) == 1
    assert client.reach("refund.create", {"amount": 20}, idempotency_key="on-purpose")["status"] == "succeeded"


def test_of_identical_writes_from_threads_and_tasks_one_is_sent(dev, key, system):
    async def at_once():
        async with AsyncClient(dev.url, key) as client:
            return await asyncio.gather(*(client.reach("refund.create", {"amount": 20}) for _ in range(4)))

    with Client(dev.url, key) as client, ThreadPoolExecutor() as pool:
        threads = [pool.submit(client.reach, "refund.create", {"amount": 20}) for _ in range(4)]
        replies = [*asyncio.run(at_once()), *(thread.result() for thread in threads)]
    assert Counter(reply["status"] for reply in replies) == {"succeeded": 1, "refused": 7}
    assert len(system.requests) == 1


def test_numbers_keep_every_digit_there_and_back(client, system):
    params = {"amount": Decimal("999999999.999999999"), "order": 2**63 + 1, "reason": "台灯"}
    reply = client.reach("refund.create", params)
    assert parse_json(system.requests[0].text) == reply["output"] == params
    assert client.get_output(reply["action_id"], path="/amount")["value"] == params["amount"]


def test_wait_does_not_hang_on_a_call_that_is_scheduled_for_tomorrow(client):
    run_at = (datetime.now(UTC) + timedelta(days=1)).isoformat()
    reply = client.reach("order.get", {"order_id": "A1001"}, run_at=run_at)
    assert client.wait(reply["action_id"])["status"] == "queued"


def test_select_gives_a_part_of_an_output(client):
    assert client.reach("order.get", {"order_id": "A1001"}, select="output.status")["output"] == "SHIPPED"
    action_id = client.reach("refund.create", {"amount": 20})["action_id"]
    assert client.get_output(action_id, select="output.amount + 1")["value"] == 21


def test_wait_follows_an_approval_only_if_asked_to(dev, client):
    action_id = client.reach("refund.create", {"amount": 900})["action_id"]
    assert client.wait(action_id)["status"] == "awaiting_approval"
    assert client.wait(action_id, people=True, timeout_seconds=0.05)["status"] == "awaiting_approval"
    approval = threading.Timer(0.1, lambda: dev.admin.post(f"/v1/actions/{action_id}/approve", json={}))
    approval.start()
    assert client.wait(action_id, people=True)["status"] == "succeeded"
    approval.join()


@pytest.mark.parametrize("action_id", ["act_none", "..", "a/b?c%"])
def test_an_action_that_does_not_exist_is_an_error(client, action_id):
    with pytest.raises(GatewayError) as caught:
        client.wait(action_id)
    assert (caught.value.status, caught.value.reply["error"]["code"]) == (404, "not_found")


def test_a_call_carries_its_user_and_its_task(dev, key, connect):
    client = connect(dev.url, key, user="李 ada")
    action = client.get_action(client.reach("refund.create", {"amount": 1}, task_id="t-1", intent="Why")["action_id"])
    assert (action["caller"]["user"], action["task_id"], action["intent"]) == ("李 ada", "t-1", "Why")


def test_abilities_are_tools_for_every_provider(client, system):
    for name in get_args(_types.ToolFormat):
        assert client.list_tools(name, q="refund", limit=1)["ability_ids"] == {"refund_create": "refund.create"}
    assert client.list_tools("anthropic", q="order.get")["abilities"][0]["input_examples"] == [{"order_id": "A1001"}]
    assert client.call_tool("refund_create", {"amount": 5, "reason": None})["output"] == {"amount": 5}
    assert client.call_tool("refund_create", '{"amount": 6')["status"] == "refused"
    assert len(system.requests) == 1


def test_the_types_agree_with_the_openapi_document(dev):
    schemas = dev.admin.get("/openapi.json").json()["components"]["schemas"]
    assert set(_types.STATUSES) == set(schemas["Status"]["enum"])
    connections = ["Connection", "ConnectionList", "ConnectLink", "Disconnected"]
    for name in ["Reply", "ReplyError", "Action", "OutputPage", "Ability", "AbilityPage", "ToolPage", *connections]:
        ours, schema = getattr(_types, name), schemas[{"ReplyError": "Error"}.get(name, name)]
        assert set(ours.__annotations__) <= set(schema["properties"]), name
        assert ours.__required_keys__ <= set(schema["required"]), name


def test_the_prompt_is_the_typescript_clients():
    script = "import('agent-reach/client').then((client) => process.stdout.write(client.DEFAULT_PROMPT))"
    assert subprocess.check_output(["node", "-e", script], cwd=ROOT, text=True) == DEFAULT_PROMPT


def test_the_snippets_of_the_manual_run(dev, key, system, monkeypatch, capsys):
    monkeypatch.setenv("REACH_URL", dev.url)
    monkeypatch.setenv("REACH_KEY", key)
    call = SimpleNamespace(type="function_call", call_id="c-1", name="order_get", arguments='{"order_id":"A1001"}')
    asked = []

    async def create(**request):
        asked.append({**request, "input": list(request["input"])})
        return SimpleNamespace(output=[call] if len(asked) == 1 else [], output_text="Shipped.")

    names = {"openai": SimpleNamespace(responses=SimpleNamespace(create=create)), "model": "scripted"}
    for snippet in re.findall(r"```python\n(.*?)```", (ROOT / "docs/agents/python.md").read_text(), re.DOTALL):
        exec(snippet, names)
    assert capsys.readouterr().out == "succeeded\nShipped.\n"
    assert asked[0]["tools"][0]["name"] == "order_get"
    assert parse_json(asked[1]["input"][-1]["output"])["output"] == {"status": "SHIPPED"}
    assert [request.url for request in system.requests] == ["/labels", "/orders/A1001"]


@pytest.mark.parametrize("size", [0, 1000, 5 * 1024 * 1024])
def test_a_file_of_any_size_comes_back_as_it_went(connect, dev, key, size):
    client = connect(dev.url, key, user="ada")
    content = random.Random(size).randbytes(size)
    file = client.put_file(content, name="報告.pdf", content_type="application/pdf")
    assert (file["name"], file["content_type"], file["bytes"]) == ("報告.pdf", "application/pdf", size)
    assert client.get_file(file["file_id"]) == content
    with pytest.raises(GatewayError, match="There is no file"):
        connect(dev.url, key, user="bob").get_file(file["file_id"])
