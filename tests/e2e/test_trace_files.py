"""Traces that are damaged, or that people wrote."""

import json

import pytest

TRACE = "traces/calls.jsonl"


def value(name, content, **more):
    return {"t": name, "v": content, **more}


ONE = value("int", 1)


def line(argument=ONE, **more):
    call = {"fn": "price.echo", "args": [argument], "kwargs": {}, "result": argument, **more}
    return json.dumps(call).encode() + b"\n"


@pytest.fixture
def project(project):
    project.commit({"price.py": "def echo(value): return value"})
    return project


FIRST = line(trace={"calls": 3})
DAMAGED = {
    "line 1: it is empty": b"",
    "line 2: it ends here, after 2 of its 3 calls": FIRST + line(),
    "line 3: it is cut short": FIRST + line() + line()[:30],
    "line 1: it is not UTF-8": line().decode().encode("utf-16"),
    "line 2: a call needs": FIRST + b"[]\n" + line(),
    # A fault further on outranks a difference.
    "line 3: the type nat is unknown": FIRST + line(result=value("int", 9)) + line(value("nat", 1)),
    'line 1: "2" is no value of the type int': line(value("int", "2")),
    "is no value of the type bytes": line(value("bytes", "YQ==!")),
    "make no timedelta": line(value("timedelta", [value("str", "a")])),
    "make no set": line(value("set", [value("list", [])])),
    '"order" does not': line(value("set", [ONE], order=[4])),
    '"same" cannot be': line(value("list", [], same=[])),
    "does not hold its fields": line(value("E", {"": ONE}, module="price", **{"as": "dataclass"})),
    "makes no class": line(value("E", {}, module="a", shape=ONE, **{"as": "dataclass"})),
    "not a name such as": line(fn=".echo"),
    '"via" needs': line(via="method", args=[]),
    '"origin" needs': line(origin={"args": [], "kwargs": {}}),
    '"after" does not hold': line(after={"args": [], "kwargs": {}}),
    '"process" cannot be': line(process=[1] * 500),
    '"roots" cannot be': line(trace={"roots": [1]}),
    "nested too deeply": b"[" * 100_000,
}


@pytest.mark.parametrize("words", DAMAGED)
def test_a_bad_trace_is_refused_with_its_line(project, words):
    project.write({TRACE: DAMAGED[words]})
    said = project.refusal("trace", "replay")
    assert words in said and "Traceback" not in said


def test_a_missing_trace(project):
    assert "no such file" in project.refusal("trace", "replay")


def test_a_trace_as_people_write_and_save_it(project):
    values = [value("Decimal", "1e3"), value("float", 2), value("datetime", "2024-05-01 12:00"),
              value("set", [value("int", 2), ONE])]
    text = b"\n".join(map(line, values)).strip().replace(b"\n", b"\r\n")
    project.write({TRACE: b"\xef\xbb\xbf" + text})
    report = project.json("trace replay")
    assert (report.status, report["calls"]) == (0, 4)


def test_an_argument_that_the_code_no_longer_allows(project):
    project.write({"price.py": "import enum\nclass Size(enum.Enum): S = 2\necho = lambda it: it",
                   TRACE: line(value("Size", {"name": value("str", "S"), "value": ONE},
                                     module="price", **{"as": "enum"}))})
    done = project.run("trace", "replay")
    assert done.returncode == 1 and "given its arguments" in done.stdout
