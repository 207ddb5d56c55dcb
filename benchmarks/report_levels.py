"""Each level of a report on a large corpus, beside the same level on 1,000 documents.

Usage: report_levels.py [DOCUMENTS]
"""

import sys
import timeit
from functools import partial

import synthetic
from measuring import scratch, show

import corpusmill

SMALL = 1000
# A page that both corpora fill, since a longer page takes longer at any size.
ROWS = 50


def time_levels(documents: int) -> dict[str, float]:
    levels = [(), *((synthetic.SERVICE, *synthetic.COMMONEST[:depth]) for depth in range(4))]
    with scratch():
        synthetic.fill("corpus", documents)
        calls = {
            " ".join(level) or "overview": partial(corpusmill.report, "corpus", *level) for level in levels
        }
        for level in ((synthetic.SERVICE, "error"), (synthetic.SERVICE, "queued"), levels[3]):
            calls[f"{' '.join(level)} entries"] = partial(corpusmill.report, "corpus", *level, entries=True)
        return {
            name: min(timeit.repeat(partial(call, limit=ROWS), number=1, repeat=20))
            for name, call in calls.items()
        }


def main(documents: int) -> None:
    small, large = time_levels(SMALL), time_levels(documents)
    for name, seconds in large.items():
        ours, baseline = (
            f"{seconds * 1000:.2f} ms at {documents:,}",
            f"{small[name] * 1000:.2f} ms at {SMALL:,}",
        )
        show(name, ours, baseline, seconds / small[name], "1.5 or less")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
