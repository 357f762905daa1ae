"""Prints what an agent needs to know of an interpreter, as lines of KIND, tab, VALUE."""

import os
import sys

TAG = sys.implementation.cache_tag


def main() -> None:
    print("version", ".".join(map(str, sys.version_info[:3])), sep="\t")
    print("executable", sys.executable, sep="\t")
    for prefix in {sys.prefix, sys.base_prefix}:
        print("prefix", prefix, sep="\t")
    for folder in filter(os.path.isdir, sys.path[1:]):
        print("path", folder, sep="\t")
        if folder.endswith(("site-packages", "dist-packages")):
            print("site", folder, sep="\t")
        for name in sorted(os.listdir(folder)):
            stem, suffix = os.path.splitext(name)
            if suffix in (".dist-info", ".egg-info"):
                print("package", "==".join(stem.split("-")[:2]), sep="\t")

    # A confined run cannot write bytecode here, and would compile these files at each start.
    support = os.path.dirname(__file__)
    if not os.path.exists(f"{support}/__pycache__/_reprise_describe.{TAG}.pyc"):
        import compileall

        compileall.compile_dir(support, quiet=2)


if __name__ == "__main__":
    main()
