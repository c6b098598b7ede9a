"""The time to open a word, or a search, with 500,000 sentences and with a tenth of them.

Usage: python -m benchmarks.search CORPUS_FOLDER WORK_FOLDER

The projects are those of `benchmarks.pages`, and are kept in the work folder. The time is that of
the Words page on the server, from the request to the finished page with its first 200 lines.
"""

import json
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlencode

from benchmarks.pages import VISITS, projects, visit

QUERIES = ("explosion", "killed", "said", "attack*", "suicide bombing", "the")


def main(corpus: Path, work: Path) -> None:
    browser: Any = import_module("tests.browser")
    with ExitStack() as stack:
        servers = (browser.Server(work / "home", folder) for folder in projects(corpus, work))
        ports = [stack.enter_context(server).port for server in servers]
        for query in QUERIES:
            address = urlencode({"word": query})
            first, *later = (
                [visit(x, "words", "Words", address) for x in ports] for _ in range(VISITS + 1)
            )
            small, large = map(median, zip(*later, strict=True))
            figures = {"small": small, "large": large, "ratio": large / small, "first": first[1]}
            print(json.dumps({"query": query} | {k: round(v, 2) for k, v in figures.items()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
