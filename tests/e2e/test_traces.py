"""Recording calls, and replaying them."""

import json
import signal
import sys

import pytest
from support import eventually

TRACE = "traces/calls.jsonl"
ECHO = "def echo(value): return value"


def record(project, module, program, *flags, **options):
    project.commit({"price.py": module, "app.py": program})
    return project.run("trace", "record", "--module", "price", *flags, "--", sys.executable,
                       "app.py", **options)


def recorded(project, module, program, *flags, **options):
    done = record(project, module, program, *flags, **options)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in (project.root / TRACE).read_text().splitlines()]


def difference(project, module=None, *flags):
    """None if the replay agrees."""
    project.write({"price.py": module} if module else {})
    report = project.json("trace replay", *flags)
    assert (report.status, report["same"]) == ((1, False) if "difference" in report else (0, True))
    return report.get("difference")


def edited(project, old, new):
    text = (project.root / "price.py").read_text()
    assert old in text
    project.write({"price.py": text.replace(old, new)})
    found = difference(project)
    project.write({"price.py": text})
    return found


def test_every_value_comes_back_exactly(project):
    calls = recorded(project, """
        import collections, dataclasses, enum
        class Colour(enum.Enum): RED = 1
        class Mode(enum.IntFlag): R = 1; W = 2
        @dataclasses.dataclass(frozen=True)
        class Point:
            x: int
            def __post_init__(self): object.__setattr__(self, "x", self.x * 2)
        class Pair(collections.namedtuple("Pair", "a b")):
            def __new__(cls, a, b): return super().__new__(cls, a + 1, b)
        def echo(value): return value, type(value).__name__, hex(value) if type(value) is int else (
            sorted(map(repr, value)) if type(value) in (set, frozenset) else repr(value))
        """, r"""
        import collections as c, dataclasses, datetime as d, enum, pathlib, re, uuid, price
        from decimal import Decimal
        from fractions import Fraction
        @dataclasses.dataclass
        class Own: name: str
        class Size(str, enum.Enum): S = "s"; L = "l"
        named = d.timezone(d.timedelta(hours=1), "CET")
        for value in [
            None, True, 1, -10**5000, 1.0, 0.1, -0.0, float("nan"), float("-inf"), 1j, "",
            "é\n\ud800", b"\0\xff", bytearray(b"a"), [], (), [(1,)], {1, "a", (2,)},
            frozenset({None}),
            {1: "a", "1": "b", (1,): None, None: 2.0}, Decimal("1.10"), Decimal("NaN"),
            Fraction(1, 3), uuid.UUID(int=5), d.date(2024, 2, 29), d.time(1, 2, 3, 4),
            d.datetime(2024, 1, 2, 3, 4, 5, 6, d.timezone.utc), d.datetime(2024, 1, 1, fold=1),
            d.datetime(2024, 1, 1, tzinfo=named), d.timedelta(-1, 2, 3), pathlib.Path("a/b"),
            pathlib.PureWindowsPath("c:/a"), range(1, 9, 2), slice(1, None), ...,
            c.OrderedDict(b=1, a=2), c.Counter("aab"), c.defaultdict(list, a=[1]), c.deque([1], 3),
            price.Colour.RED, price.Mode(3), price.Point(1), price.Pair(1, [2]),
            re.compile("a", 2), Own("x"), Size.L, int, len, ValueError("a", 1),
            FileNotFoundError(2, "missing", "a.txt"), UnicodeDecodeError("utf-8", b"a", 0, 1, "no"),
        ]:
            price.echo(value)
        """)
    assert len(calls) == 51
    assert [call["args"][0] for call in calls[:3]] == [
        {"t": "NoneType", "v": None}, {"t": "bool", "v": True}, {"t": "int", "v": 1}]
    assert difference(project) is None


@pytest.mark.parametrize("before, after, path", [
    ("1", "True", "result"),
    ("[(1, 2)]", "[[1, 2]]", "result[0]"),
    ("0.0", "-0.0", "result"),
    ("{'a': [1, {'b': 2}]}", "{'a': [1, {'b': 3}]}", "result['a'][1]['b']"),
    ("{'a': 1, 'b': 2}", "{'b': 2, 'a': 1}", "the order of the keys of result, at place 0"),
    ("{1, 2}", "{1, 3}", "a member of result"),
    ("'a' * 200", "'a' * 199 + 'b'", "result[160:]"),
    ("1 / 0", "1", "outcome"),
    ("int('a')", "int('b')", "raises.args[0]"),
    ("items.append(1)", "None", "after the call, args[0][0]"),
    ("None", "items.append(1)", "after the call, args[0][0]"),
])
def test_a_difference_is_shown_by_its_path(project, before, after, path):
    recorded(project, f"def f(items): return {before}",
             "import price\ntry: price.f([])\nexcept Exception: pass")
    found = difference(project, f"def f(items): return {after}")
    assert (found["line"], found["fn"], found["path"]) == (1, "price.f", path)


def test_only_the_boundary_is_recorded_so_the_inside_may_change(project):
    calls = recorded(project, """
        import dataclasses, functools
        from concurrent.futures import ThreadPoolExecutor
        @dataclasses.dataclass
        class Sum: amount: int
        @functools.lru_cache
        def double(n): return 2 * n
        START = double(0)
        def total(items): return Sum(sum(ThreadPoolExecutor(2).map(double, items)))
        def join(a, b): a.append(len(b)); return b
        """, """
        from price import *
        total([1, 2]); double.cache_clear(); same = []; join(same, same)
        """)
    assert [call["fn"] for call in calls] == ["price.total", "price.join"]
    project.write({"_sums.py": (project.root / "price.py").read_text().replace("double", "_twice")})
    assert difference(project, "from _sums import Sum, join, total") is None
    assert difference(project, "from _sums import Sum, total")["summary"] == "price.join is gone"


def test_objects_are_followed_from_their_constructor(project):
    recorded(project, """
        class _Base:
            def __len__(self): return len(self._items)
        class Cart(_Base):
            def __init__(self, tax): self._items, self.tax = [], tax
            @classmethod
            def empty(cls): return cls(0)
            def add(self, amount): self._items.append(amount)
            def __iter__(self): return iter(self._items)
            @property
            def total(self): return sum(self._items) + self.tax
        def bill(cart): return cart.total
        def new_cart(): return Cart(2)
        """, """
        import price
        for cart in price.Cart(1), price.Cart.empty(), price.new_cart():
            cart.add(2); cart.tax = 5; cart.total; len(cart); list(cart); price.bill(cart)
        """)
    assert edited(project, "_items", "_amounts") is None
    assert edited(project, "+ self.tax", "- self.tax")["fn"] == "price.Cart.total"
    assert edited(project, "[], tax", "[], -tax")["path"] == "result.tax"


def test_generators_are_recorded_step_by_step(project):
    recorded(project, """
        def count(seen):
            n = 0
            while True:
                seen.append(n)
                n += (yield n) or 1
        def squares(items): return (n * n for n in items)
        """, """
        import price
        endless = price.count([])
        assert [next(endless), endless.send(5), next(endless)] == [0, 5, 6]
        assert list(price.squares([1, 2])) == [1, 4]
        endless.close()
        """)
    assert edited(project, "(n * n for n in items)", "map(lambda n: n * n, items)") is None
    assert edited(project, "n * n", "n + n")["fn"] == "price.squares.__next__"
    assert edited(project, "seen.append(n)", "pass")["path"] == "after the iteration, args[0][0]"


def test_a_context_manager_may_become_a_class(project):
    recorded(project, """
        import contextlib
        @contextlib.contextmanager
        def section(log):
            try: yield len(log)
            except KeyError: log.append("caught")
        """, "import price\nwith price.section([]): raise KeyError(1)")
    assert edited(project, '"caught"', '"seen"')["fn"] == "price.section.__exit__"
    assert difference(project, """
        class section:
            def __init__(self, log): self.log = log
            def __enter__(self): return len(self.log)
            def __exit__(self, kind, error, trail): self.log.append("caught"); return True
        """) is None


def test_what_a_caller_may_also_do(project):
    calls = recorded(project, """
        import dataclasses, typing
        RATE = 1
        class _Memo:
            def __init__(self, function): self.function = function
            def __call__(self, n): return self.function(n)
        @_Memo
        def taxed(n): return n * RATE
        def depth(n): return n and 1 + depth(n - 1)
        def order(items): return list(items)
        @dataclasses.dataclass(eq=False)
        class Box: n: int
        def pour(a, b): a.n += 1; return b.n
        class Tag(typing.Generic[typing.AnyStr]):
            def __init__(self, text): self._text = text
            def __eq__(self, other): return self._text == other._text
            def __str__(self): return self._text
            def __repr__(self): return str(self)
        """, """
        import price
        price.RATE = 3; price.taxed(2); price.depth(900)
        price.order(set([8, 0])); price.order(set([0, 8]))
        box = price.Box(0); price.pour(box, box)
        tag = price.Tag[str]("a"); tag == tag; repr(tag)
        """)
    assert [call["fn"].partition(".")[2] for call in calls] == [
        "__setattr__", "taxed", "depth", "order", "order", "pour", "Tag", "Tag.__eq__"]
    assert difference(project) is None
    assert edited(project, "n * RATE", "n")["fn"] == "price.taxed"


COUNTER = """
    import asyncio, time
    calls = 0
    def bump(_=None):
        global calls
        calls += 1
        seen = calls
        time.sleep(0.001)
        return seen
    async def double(n):
        await asyncio.sleep(0.01 * n)
        return 2 * n
    async def peek():
        before = bump()
        await asyncio.sleep(0.01)
        return calls - before
    """


@pytest.mark.parametrize("program, count", [
    ("list(futures.ThreadPoolExecutor(4).map(price.bump, range(40)))", 40),
    ("price.bump()\n    with multiprocessing.get_context('fork').Pool(2) as pool:"
     " pool.map(price.bump, range(6))\n    price.bump()", 8),
    ("with multiprocessing.get_context('spawn').Pool(1) as pool: pool.map(price.bump, [1, 2])", 2),
    ("price.bump(); subprocess.run([sys.executable, '-c', 'import price; price.bump()'], env={})",
     2),
    ("asyncio.run(both(price.double(2), price.double(1)))", 2),
], ids=["threads", "fork", "spawn", "subprocess", "async"])
def test_calls_side_by_side(project, program, count):
    assert count == len(recorded(project, COUNTER, f"""
import asyncio, multiprocessing, subprocess, sys, price
from concurrent import futures
async def both(*calls): await asyncio.gather(*calls)
if __name__ == "__main__":
    {program}"""))
    assert difference(project, (project.root / "price.py").read_text().replace(
        "+= 1", "+= 2").replace("2 * n", "3 * n"))["path"] == "result"


@pytest.mark.parametrize("module, program, words", [
    ("class Money: pass\ndef f(): return [Money()]", "price.f()", "unknown type price.Money"),
    (ECHO, "price.echo(lambda: 1)", "<lambda>"),
    (ECHO, "price.echo(n for n in [1])", "generator"),
    (ECHO, "class Text(str): pass\nprice.echo(Text())", "Text"),
    (ECHO, "price.echo(chr(0xd83d) + chr(0xde00))", "surrogates"),
    ("class Cart:\n def __init__(self): self.items = []\n def size(self): return len(self.items)",
     "cart = price.Cart(); cart.items.append(1); cart.size()", "price.Cart changed between"),
    ("def rate(): return 1\ndef f(): return rate()", "price.rate = lambda: 2; price.f()",
     "the caller replaced price.rate"),
    (ECHO, "a = []; a.append(a); price.echo(a)", "holds itself"),
    ("async def f(): yield 1", "price.f()", "async_generator"),
    (COUNTER, "import asyncio\nasync def main(): await asyncio.gather(price.peek(), price.peek())\n"
              "asyncio.run(main())", "async tasks"),
    (ECHO, "price.echo(1); raise SystemExit(4)", "exit status is 4"),
    (ECHO, "", "nothing outside it called"),
], ids=["class", "lambda", "iterator", "subclass", "surrogates", "changed outside", "mock", "cycle",
        "async generator", "overlap", "failure", "no call"])
def test_a_failed_recording_says_why_and_keeps_the_old_trace(project, module, program, words):
    project.write({TRACE: "old"})
    done = record(project, module, f"import price\n{program}")
    assert done.returncode == 2 and words in done.stderr, done.stderr
    assert project.git("status", "--porcelain", "--ignored") == ""


def test_an_interrupt_keeps_the_old_trace(project, tmp_path):
    project.commit({TRACE: "old", "price.py": ECHO})
    process = project.start("trace", "record", "--module", "price", "--", sys.executable, "-c",
                            f"import price, time; price.echo(1); open('{tmp_path}/up', 'w');"
                            "time.sleep(100)")
    eventually((tmp_path / "up").exists)
    process.send_signal(signal.SIGINT)
    assert project.finish(process, 30).returncode == 130
    assert project.git("status", "--porcelain") == ""


def test_a_type_can_be_registered_or_its_function_skipped(project):
    project.write({"traces/trace_codecs.py": """
        from price import Money
        CODECS = {Money: (lambda money: money._cents, Money)}
        """})
    calls = recorded(project, """
        class Money:
            def __init__(self, cents): self._cents = cents
        def double(money): return Money(money._cents * 2)
        def lock(): return object()
        """, "import price\nprice.double(price.Money(2)); price.lock()", "--skip", "lock")
    assert [call["result"]["v"]["v"] for call in calls] == [2, 4]
    assert difference(project) is None
    assert "now:      6" in edited(project, "* 2", "* 3")["details"]


def test_a_fixed_seed_and_clock_make_two_recordings_agree(project):
    module = """
        import random, time, uuid
        from datetime import date, datetime
        def draw(n): return n, random.random(), random.Random().random(), uuid.uuid4()
        def now(): return datetime.now(), date.today(), time.time(), time.strftime("%H")
        def order(): return list({"a", "b", "c", "d", "e"})
        """
    program = "import price, random\nprice.order(); price.draw(random.random()); price.now()"
    assert "of price.draw, differs at args[0]" in record(project, module, program, "--check").stderr
    assert "result[0]" in record(project, module, program, "--check", "--seed", 1).stderr
    calls = recorded(project, module, program, "--check", "--seed", 1, "--clock", "2024-05-01",
                     env={"PYTHONHASHSEED": "7"})
    assert calls[2]["result"]["v"][0] == {"t": "datetime", "v": "2024-05-01T00:00:00"}
    assert difference(project) is None


def test_a_package_is_recorded_through_its_tests_from_a_subfolder(project):
    project.commit({
        "lib/shop/__init__.py": "from ._sums import total",
        "lib/shop/_sums.py": "def total(items): return sum(items)",
        "lib/shop/files.py": "def size(path): return len(open(path).read()), __file__",
        "lib/data.txt": "abc",
        "lib/shop/tests/__init__.py": "",
        "lib/shop/tests/test_it.py": """
            import os, unittest, shop, shop.files
            class It(unittest.TestCase):
                def test_it(self):
                    shop.total([1]); shop.files.size("data.txt")
                    shop.files.size(os.path.abspath("data.txt"))
            """})
    for runner in (["unittest"], ["pytest", "-p", "no:cacheprovider"]):
        report = project.json("trace record", "--module", "shop", "--", sys.executable, "-m",
                              *runner, cwd="lib")
        assert report["functions"] == {"shop.total": 1, "shop.files.size": 2}
    assert difference(project) is None


def test_code_that_ends_hangs_or_cannot_be_imported(project):
    recorded(project, ECHO, "import price\nprice.echo(1); price.echo(2)")
    ends = difference(project, "import os\ndef echo(n): return n if n < 2 else os._exit(0)")
    assert (ends["line"], "ended the process" in ends["summary"]) == (2, True)
    assert "SyntaxError" in difference(project, "def echo(")["details"]
    hangs = difference(project, "import time\ntime.sleep(99)", "--timeout", 1)
    assert "timed out" in hangs["summary"]
    project.write({"price.py": "import not_installed"})
    assert "has no module not_installed" in project.refusal("trace", "replay")


def test_the_timeout_is_for_each_call(project):
    recorded(project, ECHO, "import price\nfor n in range(60): price.echo(n)")
    slow = "import time\ndef echo(n): time.sleep(0.05); return n"
    assert difference(project, slow, "--timeout", 2) is None


def test_the_work_trees_trace_counts_for_any_commit_and_agent(project, fleet):
    project.write({".gitignore": "traces/"})
    recorded(project, ECHO, "import price\nprice.echo(1)")
    project.commit({"price.py": "def echo(value): return -value"})
    fleet.agent("clean")
    report = project.json("trace replay", "--head", "HEAD~1")
    assert (report.status, report["agent"], report["calls"]) == (0, "clean", 1)
    assert difference(project)["path"] == "result"


def test_a_trace_of_many_parts(project):
    recorded(project, ECHO, "import price\nfor n in range(3000): price.echo([n, 'x' * 500])")
    assert difference(project, "def echo(v): return v * (v[0] < 2999)")["line"] == 3000
