"""Decide what a picture shows: which operations share a node, and how the nodes are joined.

Every operation belongs to one node, and every input to one edge, so folding leaves out no
dependency: it only draws many alike as one.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Literal, TypeAlias

from gradtape.display.folding import Block, arranged
from gradtape.tape import ForwardOperation, Tensor, Variable
from gradtape.tape.operation import Operations

Boxes: TypeAlias = tuple[Block, ...]
"""The scopes and repeats around something, outermost first."""

Kind: TypeAlias = Literal["op", "scope", "omitted", "variable", "watched", "constant"]

_MAX_INPUTS = 6
"""An op's inputs from this one on are drawn together, and so are those of a closed scope."""


@dataclass(eq=False)
class Node:
    kind: Kind
    boxes: Boxes
    block: Block | None = None
    """The scope, if it is a closed one."""
    operations: list[ForwardOperation] = field(default_factory=list)
    """The operations that it stands for, in order."""
    leaves: list[Tensor | Variable] = field(default_factory=list)
    """Or the things that it stands for, which no recorded op made."""


@dataclass(frozen=True)
class Edge:
    source: Node
    target: Node
    position: int
    skipped: bool
    carried: bool
    """Whether it goes from one round of a repeat to a later one."""


class Graph:
    def __init__(self, operations: Operations, blocks: Sequence[Block], max_ops: int) -> None:
        self.operations = operations
        units = _units_within(blocks, max_ops)
        self._node_at: list[Node] = [Node("omitted", ())] * len(operations)
        self.nodes = self._assign(units, max_ops)
        self._copy_rounds(blocks)
        for node, operation in zip(self._node_at, operations):
            node.operations.append(operation)
        self.edges = list(dict.fromkeys(self._edges()))
        for node in self.nodes:
            # What all the rounds share is drawn outside of their box.
            while node.leaves and len(node.leaves) < _rounds_in(node.boxes):
                node.boxes = node.boxes[:-1]

    def _assign(self, units: list[tuple[Block, Boxes]], max_ops: int) -> list[Node]:
        """Give each unit a node. Of too many, those in the middle get one between them."""
        nodes = [
            Node("scope", boxes, block) if block.parts else Node("op", boxes)
            for block, boxes in units
        ]
        if len(nodes) > max_ops:
            middle = slice(max_ops // 4, len(nodes) - max_ops // 4)
            hidden = nodes[middle]
            omitted = Node("omitted", _common(hidden[0].boxes, hidden[-1].boxes))
            nodes[middle] = [omitted] * len(hidden)
        for node, (block, _) in zip(nodes, units):
            self._node_at[block.start : block.stop] = [node] * (block.stop - block.start)
        return list(dict.fromkeys(nodes))

    def _copy_rounds(self, blocks: Sequence[Block]) -> None:
        for block in blocks:
            self._copy_rounds(block.parts)
            if block.rounds > 1:
                first = self._node_at[block.start : block.start + block.period]
                self._node_at[block.start : block.stop] = first * block.rounds

    def _edges(self) -> Iterator[Edge]:
        makers: dict[int, int] = {}
        leaf_nodes: dict[int, Node] = {}
        groups: dict[tuple[Node, int, Kind], Node] = {}
        for index, (target, operation) in enumerate(zip(self._node_at, self.operations)):
            skips = set(operation.skip_input_indices)
            for position, x in enumerate(operation.inputs):
                skipped, carried = position in skips, False
                slot = min(position, _MAX_INPUTS) if target.kind == "op" else _MAX_INPUTS
                if id(x) in makers:
                    source = self._node_at[makers[id(x)]]
                    carried = _is_carried(makers[id(x)], index, target.boxes)
                else:
                    leaf = self.operations.variables.get(id(x), x)
                    if id(leaf) not in leaf_nodes:
                        kind: Kind = "constant" if skipped else "watched"
                        key = target, slot, "variable" if isinstance(leaf, Variable) else kind
                        if key not in groups:
                            groups[key] = Node(key[2], target.boxes)
                            self.nodes.append(groups[key])
                        leaf_nodes[id(leaf)] = groups[key]
                        groups[key].leaves.append(leaf)
                    source = leaf_nodes[id(leaf)]
                    source.boxes = _common(source.boxes, target.boxes)
                if carried or source is not target:
                    yield Edge(source, target, slot, skipped, carried)
            for y in operation.outputs:
                makers[id(y)] = index


def graph_of(operations: Operations, fold: bool, max_ops: int) -> Graph:
    """Return a graph of at most so many ops, or of fewer if their edges would be a tangle."""
    # Nobody can follow more edges than this, and Graphviz can take minutes over them.
    max_edges = 2 * max_ops + 30
    blocks = arranged(operations, fold)
    graph = Graph(operations, blocks, max_ops)
    while len(graph.edges) > max_edges and max_ops > 1:
        max_ops //= 2
        graph = Graph(operations, blocks, max_ops)
    return graph


def _rounds_in(boxes: Boxes) -> int:
    """Return how often the inside of these boxes ran."""
    return math.prod(box.rounds for box in boxes)


def _units(blocks: Sequence[Block], levels: int, boxes: Boxes) -> Iterator[tuple[Block, Boxes]]:
    """Yield the ops to draw, and the scopes to draw closed, if so many levels are open."""
    for block in blocks:
        if block.parts and block.level != levels:
            yield from _units(block.parts, levels, (*boxes, block))
        else:
            yield block, boxes


def _units_within(blocks: Sequence[Block], max_ops: int) -> list[tuple[Block, Boxes]]:
    """Open as many levels of scopes as fit, but never draw a whole tape as a node or two."""
    units = list(_units(blocks, -1, ()))
    deepest = max((box.level or 0 for _, boxes in units for box in boxes), default=0)
    for levels in range(deepest, -1, -1):
        if len(units) > max_ops:
            fewer = list(_units(blocks, levels, ()))
            units = fewer if len(fewer) > 2 else units
    return units


def _common(first: Boxes, second: Boxes) -> Boxes:
    if first is second:
        return first
    return tuple(a for a, _ in takewhile(lambda pair: pair[0] is pair[1], zip(first, second)))


def _is_carried(maker: int, user: int, boxes: Boxes) -> bool:
    """Say whether two operations lie in different rounds of a repeat that is around the second."""
    for box in boxes:
        if maker < box.start:
            break
        rounds, offset = divmod(user - box.start, box.period)
        if maker < user - offset:
            return True
        maker, user = maker - rounds * box.period, box.start + offset
    return False
