"""The geometry of the charts. The templates draw them as SVG."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

from corpusmill.model import IMPORT

STATUSES = ("ok", "warning", "error", "fatal", "blocked", "skipped", "queued")

NODE_HEIGHT = 30
_ROW_HEIGHT = 40
_COLUMN_GAP = 36
_BEND = 8
_CHARACTER_WIDTH = 7.9
_NODE_PADDING = 38
_THINNEST = 0.6


class Segment(NamedTuple):
    status: str
    documents: int
    start: float
    length: float
    """Like `start`, a percentage."""


class Node(NamedTuple):
    name: str
    x: int
    y: int
    width: int


class Edge(NamedTuple):
    path: str
    is_input: bool


class Graph(NamedTuple):
    nodes: list[Node]
    edges: list[Edge]
    width: int
    height: int


def segments(counts: Mapping[str, int]) -> list[Segment]:
    """One failure in a million documents is still wide enough to see."""
    total = sum(counts.values())
    shares = {name: max(_THINNEST, 100 * counts[name] / total) for name in STATUSES if counts.get(name)}
    start, stacked = 0.0, []
    for name, share in shares.items():
        length = 100 * share / sum(shares.values())
        stacked.append(Segment(name, counts[name], round(start, 2), round(length, 2)))
        start += length
    return stacked


def graph(prerequisites: Mapping[str, Sequence[str]]) -> Graph:
    """Left to right from the import. A service's first prerequisite is its input, which decides its row."""
    columns: dict[str, int] = {}
    builds_on: dict[str, list[str]] = defaultdict(list)
    for name in TopologicalSorter({IMPORT: (), **prerequisites}).static_order():
        needed = prerequisites.get(name, ())
        columns[name] = 1 + max((columns[other] for other in needed), default=-1)
        builds_on[needed[0] if needed else ""].append(name)

    rows: dict[str, int] = {}
    row, waiting = 0, builds_on[""][::-1]
    while waiting:
        rows[name := waiting.pop()] = row
        waiting += sorted(builds_on[name], key=lambda other: (not builds_on[other], other), reverse=True)
        row += not builds_on[name]

    nodes: dict[str, Node] = {}
    x = 2
    for column in range(max(columns.values()) + 1):
        names = [name for name in rows if columns[name] == column]
        width = round(max(map(len, names)) * _CHARACTER_WIDTH) + _NODE_PADDING
        nodes |= {name: Node(name, x, 2 + rows[name] * _ROW_HEIGHT, width) for name in names}
        x += width + _COLUMN_GAP
    edges = [
        Edge(_path(nodes[other], nodes[name], place == 0), place == 0)
        for name, needed in prerequisites.items()
        for place, other in enumerate(needed)
    ]
    return Graph(list(nodes.values()), edges, x - _COLUMN_GAP + 2, (row - 1) * _ROW_HEIGHT + NODE_HEIGHT + 4)


def _path(source: Node, target: Node, is_input: bool) -> str:
    """Inputs form a tree, whose lines can share a trunk. Other prerequisites cut across it."""
    x, start, end = source.x + source.width, source.y + NODE_HEIGHT // 2, target.y + NODE_HEIGHT // 2
    middle = x + _COLUMN_GAP // 2
    if is_input and end > start:
        return f"M{x} {start}H{middle}V{end - _BEND}q0 {_BEND} {_BEND} {_BEND}H{target.x}"
    return f"M{x} {start}C{middle} {start} {middle} {end} {x + _COLUMN_GAP} {end}H{target.x}"
