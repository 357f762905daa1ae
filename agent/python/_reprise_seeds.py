"""Makes the generators that a program does not seed draw from one seed."""

from __future__ import annotations

import random
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any


def pin(seed: int) -> None:
    source = random.Random(seed)
    seed_generator = random.Random.seed

    def seed_or_draw(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed_generator(self, source.getrandbits(64) if a is None else a, version)

    setattr(random.Random, "seed", seed_or_draw)
    random.seed(source.getrandbits(64))
    sys.meta_path.insert(0, NumpySeeder(random.Random(source.getrandbits(64))))


class NumpySeeder:
    """numpy takes the entropy of all its generators from one function of one module."""

    def __init__(self, source: random.Random) -> None:
        self.source = source

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "numpy.random.bit_generator" else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_seed(module: Any) -> None:
                execute(module)
                module.randbits = self.source.getrandbits

            setattr(spec.loader, "exec_module", execute_and_seed)
        return spec
