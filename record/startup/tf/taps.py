"""Which of a graph's tensors are its batch, and which can be read without changing the bits.

Grappler joins two operations only if nothing else reads what passes between them: it regroups
sums, folds constants through products, and fuses a sum or a scale into a matrix product. Reading
that tensor would keep them apart, and they would round differently.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import tensorflow as tf

from .notes import notes_of

# Grappler may remove these first.
PASSING = {"Identity", "Reshape", "Cast", "Neg", "ExpandDims", "Squeeze", "Transpose"}
SHAPE_ONLY = {"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike", "PyFunc"}
SUMS = {"Add", "AddV2", "AddN", "BiasAdd"}
PRODUCTS = {"Mul", "Div", "RealDiv"}
# They take a product into themselves even if its other factor is no constant.
SCALABLE = {"BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", "Einsum", "Sqrt"}
CONTRACTIONS = {"MatMul", "Conv2D", "Conv3D", "DepthwiseConv2dNative"}
# Inlined, so that anything may lie on their other side.
CALLS = {"PartitionedCall", "StatefulPartitionedCall"}
JOINABLE = {"Sub"} | SUMS | PRODUCTS | SCALABLE | CONTRACTIONS | CALLS

ITERATORS = {"IteratorGetNext", "IteratorGetNextSync", "OptionalGetValue"}
SELECTIONS = {"StridedSlice", "Slice", "GatherV2"}


def outer_tensor(tensor: Any) -> Any:
    """What this placeholder stands for, if its graph captured that. Otherwise None."""
    return next((outer for outer, inner in tensor.graph.captures if inner is tensor), None)


def origin(tensor: Any) -> Any:
    while True:
        if tensor.op.type in PASSING:
            tensor = tensor.op.inputs[0]
        elif tensor.op.type == "IdentityN":
            tensor = tensor.op.inputs[tensor.value_index]
        elif tensor.op.type == "Placeholder" and tf.is_symbolic_tensor(outer_tensor(tensor)):
            tensor = outer_tensor(tensor)
        else:
            return tensor


def readers(tensor: Any) -> Iterator[Any]:
    for reader in tensor.consumers():
        if reader.type in PASSING:
            yield from readers(reader.outputs[0])
        elif reader.type == "IdentityN":  # Keras passes every gradient through one
            for given, passed in zip(reader.inputs, reader.outputs):
                if given is tensor:
                    yield from readers(passed)
        elif reader.type not in SHAPE_ONLY:
            yield reader


def is_constant(tensor: Any) -> bool:
    waiting, seen = [tensor.op], set()
    while waiting:
        operation = waiting.pop()
        if operation in seen or operation.type in SHAPE_ONLY:
            continue
        if operation.type == "Placeholder" or operation._is_stateful:
            return False
        seen.add(operation)
        waiting.extend(operand.op for operand in operation.inputs)
    return True


def is_plain(tensor: Any) -> bool:
    """Whether no rewrite would join what makes it to what reads it."""
    if not tf.is_symbolic_tensor(tensor) or not tensor.dtype.is_floating:
        return True
    made = origin(tensor)
    if made.op.type == "Placeholder":
        return notes_of(made.graph.outer_graph).passes_plain_arguments
    return made.op.type not in JOINABLE


def may_join(made: Any, reader: Any) -> bool:
    if reader.type in SUMS | CALLS:
        return True
    may_be_a_matrix = made.op.type in {"Placeholder"} | CALLS and made.shape.rank != 0
    if reader.type in PRODUCTS and (made.op.type in SCALABLE or may_be_a_matrix):
        return True
    return reader.type in {"Sub"} | PRODUCTS and any(map(is_constant, reader.inputs))


def can_read(tensor: Any) -> bool:
    if is_plain(tensor):
        return True
    made = origin(tensor)
    others = list(readers(made if made.graph is tensor.graph else tensor))
    # Readers of one kind may yet be merged into one, and with none, one may still come.
    kinds = {reader.type for reader in others}
    return len(kinds) > 1 or (bool(others) and not any(may_join(made, r) for r in others))


def is_argument(tensor: Any) -> bool:
    """Of a function that takes a gradient, so not a gradient itself."""
    graph = tensor.graph
    return notes_of(graph).differentiates and not graph.is_control_flow_graph


def is_selection(operation: Any) -> bool:
    """Of this step's rows from a whole data set."""
    return (
        operation.type in SELECTIONS
        and operation.inputs[0].op.type in {"Placeholder", "Const"}
        and not is_constant(operation.inputs[1])
    )


def batch_behind(gradients: Iterable[Any]) -> list[Any]:
    """The tensors that these depend on and that come from outside, in the order of their making."""
    waiting, seen, batch = list(gradients), set(), []
    while waiting:
        tensor = waiting.pop()
        if not tf.is_symbolic_tensor(tensor) or id(tensor) in seen or tensor.dtype == tf.resource:
            continue
        seen.add(id(tensor))
        operation = tensor.op
        if operation.type in ITERATORS or is_selection(operation):
            batch.append(tensor)
        elif operation.type == "Placeholder":
            if (outer := outer_tensor(tensor)) is not None:
                waiting.append(outer)
            elif is_argument(tensor):
                batch.append(tensor)
        elif operation.type not in SHAPE_ONLY:
            waiting.extend(operation.inputs)
    return sorted(batch, key=lambda tensor: (tensor.op._id, tensor.value_index))
