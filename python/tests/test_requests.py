import datetime
import pickle
from decimal import Decimal

import pytest

from agent_reach import Client, GatewayError, parse_json, stringify_json


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("9007199254740993", 9007199254740993),
        ("0.1", 0.1),
        ("1e+21", 1e21),
        ("999999999.999999999", Decimal("999999999.999999999")),
        ("1E+400", Decimal("1e400")),
        ('{"订单":["a\\"\\n\\ud800",true,null]}', {"订单": ['a"\n\ud800', True, None]}),
    ],
)
def test_json_keeps_every_digit_and_character(text, value):
    assert (parse_json(text), type(parse_json(text))) == (value, type(value))
    assert stringify_json(value) == text


def holding_itself():
    params = {}
    params["again"] = params
    return params


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"lines": [{"amount": float("nan")}]}, r"params\.lines\[0\]\.amount is nan"),
        ({"amount": Decimal("Infinity")}, "params.amount is Infinity"),
        ({"day": datetime.date.min}, "params.day is of type date"),
        ({"file": b"ab"}, "params.file is of type bytes"),
        ({1: "a", "1": "b"}, "params has a key of type int"),
        (holding_itself(), "contains itself"),
    ],
)
def test_params_that_json_cannot_hold_are_named_and_not_sent(params, cause, serve, connect):
    server = serve()
    with pytest.raises((TypeError, ValueError), match=cause):
        connect(server.url).reach("refund.create", params)
    assert server.requests == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"url": "localhost:4100"}, "must start with http"),
        ({"url": None}, "must start with http"),
        ({"url": "http://ada:secret@127.0.0.1"}, "hold no credentials"),
        ({"key": None}, "The key is empty"),
        ({"key": "secret\nx: y"}, "characters that no key has"),
        ({"user_token": "secret\u00e9"}, "characters that no token has"),
        ({"retries": -1}, "retries must be"),
        ({"max_wait_seconds": float("nan")}, "max_wait_seconds"),
        ({"timeout_seconds": 0}, "timeout_seconds"),
    ],
)
def test_a_bad_option_is_named_and_not_quoted(options, cause):
    with pytest.raises(GatewayError, match=cause) as caught:
        Client(**{"url": "http://127.0.0.1", "key": "k", **options})
    assert "secret" not in str(caught.value)
    assert caught.value.unsent


def test_an_account_is_connected_listed_and_disconnected(serve, connect):
    server = serve(lambda _: {"body": {"system": "crm"}})
    client = connect(server.url, user="ann")
    answers = [
        client.begin_connection("crm", return_url="https://app.example/back"),
        client.confirm_connection("a/b", code="c"),
        client.list_connections(),
        client.disconnect("crm", namespace="sales"),
    ]
    assert answers == [{"system": "crm"}] * 4
    assert [(request.method, request.url, request.text) for request in server.requests] == [
        ("POST", "/v1/connections/crm", '{"return_url":"https://app.example/back"}'),
        ("POST", "/v1/connections/-/confirm?system=a%2Fb", '{"code":"c"}'),
        ("GET", "/v1/connections", ""),
        ("DELETE", "/v1/connections/crm?namespace=sales", ""),
    ]


def test_a_code_whose_answer_is_lost_is_not_sent_again(serve, connect):
    server = serve({"fault": "close"})
    with pytest.raises(GatewayError, match="may have been carried out"):
        connect(server.url).confirm_connection("crm", code="c")
    assert len(server.requests) == 1


def test_the_key_and_the_user_go_as_headers_under_the_path_of_the_url(serve, connect):
    server = serve()
    connect(f"{server.url}/prod/?x=1", " k\n", user="李\r\n", user_token="a.b.c").search("a&b c", scene="x")
    [request] = server.requests
    assert request.url == "/prod/v1/abilities?q=a%26b+c&scene=x&limit=10"
    names = ("authorization", "reach-user", "reach-user-token")
    assert [request.headers[name] for name in names] == ["Bearer k", "%E6%9D%8E%0D%0A", "a.b.c"]


@pytest.mark.parametrize(
    ("action_id", "url"),
    [
        ("a b#é", "a%20b%23%C3%A9/output?offset=0"),
        ("..", "-/output?id=..&offset=0"),
        ("", "-/output?id=&offset=0"),
        ("a/b?c%", "-/output?id=a%2Fb%3Fc%25&offset=0"),
    ],
)
def test_an_id_that_a_path_cannot_hold_goes_in_the_query(action_id, url, serve, connect):
    server = serve()
    connect(server.url).get_output(action_id, offset=0)
    assert server.requests[0].url == f"/v1/actions/{url}"


def test_a_url_that_is_too_long_is_named_as_the_cause(serve, connect):
    with pytest.raises(GatewayError, match="too long"):
        connect(serve({"http": 431, "text": ""}).url, retries=0).reach("refund.create")


def test_an_error_can_pass_to_another_process(serve, connect):
    with pytest.raises(GatewayError) as caught:
        connect(serve({"http": 502, "text": ""}).url, retries=0).reach("refund.create", idempotency_key="mine")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.status, copy.idempotency_key) == (str(caught.value), 502, "mine")
