"""Repeats of pytest tests: reprise, one `pytest --forked` a round on all cores, and a loop."""

import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.common import CORES, ENV, Bench, git

LIBRARY = '''import json


def total(order):
    return sum(line["price"] * line["count"] for line in json.loads(order))
'''
TEST = '''

def test_total_{n}():
    {first}
    order = json.dumps([{{"price": price, "count": 2}} for price in range({n} * 20)])
    assert shop.total(order) == {n} * 20 * ({n} * 20 - 1)
'''
HEAVY = "import scipy.optimize"


def generate(bench: Bench, files: int = 1, tests: int = 20, *, in_conftest: str = "",
             in_file: str = "", in_test: str = "") -> None:
    text = f"import json\n{in_file}\nimport shop\n"
    text += "".join(TEST.format(n=n, first=in_test) for n in range(tests))
    bench.commit({"shop.py": LIBRARY, **{f"tests/test_{n}.py": text for n in range(files)},
                  **({"tests/conftest.py": in_conftest} if in_conftest else {})})
    bench.commit({"shop.py": LIBRARY + "\n\nVERSION = 2\n"})


def race(bench: Bench, title: str, selectors: list[str], rounds: int = 20, *,
         peer_rounds: int = 20, loop: bool = False) -> None:
    """A peer's rate does not depend on its rounds, so a slow one may make fewer."""
    trees = [bench.work / "base", bench.work / "head"]
    for tree, commit in zip(trees, ("HEAD~1", "HEAD")):
        git(bench.work, "clone", "-q", str(bench.repo), str(tree))
        git(tree, "checkout", "-q", commit)

    def pytest(tree: Path, *arguments: str) -> None:
        source = {"PYTHONPATH": str(tree / "src")} if (tree / "src").is_dir() else {}
        subprocess.run([bench.python, "-m", "pytest", "-q", *arguments], cwd=tree, check=True,
                       env={**ENV, **source}, stdout=subprocess.DEVNULL)

    def on_all_cores(count: int, *arguments: str) -> int:
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(lambda tree: pytest(tree, *arguments), trees * count))
        return 2 * count * len(tests)

    def one_by_one() -> int:
        for n, test in enumerate(tests[:10]):
            pytest(trees[n % 2], test)
        return len(tests[:10])

    tests = bench.sweep(CORES, *selectors)  # Both sides start with their bytecode ready.
    on_all_cores(1, *selectors)
    contenders: dict[str, Callable[[], int]] = {
        "reprise": lambda: 2 * rounds * len(bench.sweep(rounds, *selectors))}
    if len(tests) == 1:
        contenders["loop on all cores"] = lambda: on_all_cores(peer_rounds, *selectors)
    else:
        contenders["pytest --forked"] = lambda: on_all_cores(peer_rounds, "--forked", *selectors)
    if loop:
        contenders["loop"] = one_by_one
    bench.compare(f"{title}: {len(tests)} x 2 trees x {rounds} runs", contenders)


def light(bench: Bench) -> None:
    generate(bench)
    race(bench, "light tests", ["tests"], loop=True)


def heavy(bench: Bench) -> None:
    generate(bench, in_file=HEAVY)
    race(bench, "tests whose file imports scipy", ["tests"], peer_rounds=2 * CORES)


def lazy(bench: Bench) -> None:
    generate(bench, in_test=HEAVY)
    race(bench, "tests that import scipy as they run", ["tests"], peer_rounds=CORES // 2 or 1)


def conftest(bench: Bench) -> None:
    generate(bench, 50, 10, in_conftest=HEAVY)
    race(bench, "tests in 50 files under a conftest that imports scipy", ["tests"],
         3 * CORES, peer_rounds=CORES // 2 or 1)


def single(bench: Bench) -> None:
    generate(bench, 1, 1)
    race(bench, "one test", ["tests"], 100)


CASES = {case.__name__: case for case in (light, heavy, lazy, conftest, single)}
