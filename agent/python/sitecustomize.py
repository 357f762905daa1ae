"""Runs at the start of every Python process of a run, through PYTHONPATH."""

import os
import sys


def _start() -> None:
    import _reprise_imports

    _reprise_imports.activate()
    if "REPRISE_RECORD" in os.environ:
        import _reprise_trace_wrap

        _reprise_trace_wrap.install()

    # The seed is this process's alone: a Python that it starts picks its own, as usual.
    if os.environ.pop("REPRISE_HASH_SEED", "") == os.environ.get("PYTHONHASHSEED"):
        del os.environ["PYTHONHASHSEED"]

    # Also for this process alone, or its workers would all draw the same numbers.
    seed = os.environ.pop("REPRISE_RANDOM_SEED", "")
    if seed:
        import _reprise_seeds

        _reprise_seeds.pin(int(seed))

    # This file hides any other sitecustomize, so load that one too.
    here, ours = os.path.dirname(__file__), sys.modules.pop(__name__)
    place = sys.path.index(here)
    del sys.path[place]
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)
        sys.path.insert(place, here)


if sys.version_info >= (3, 8):
    _start()
