"""Gets values out of TensorFlow, whether it is running eagerly or tracing a function."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import record
from tensorflow.python.framework import func_graph, ops
from tensorflow.python.ops import control_flow_util, script_ops
from tensorflow.python.saved_model import save_context
from tensorflow.python.util import tf_stack

from .. import library
from ..library import Source
from ..sources import is_users, users_line

Values = dict[Any, Any]

writing = threading.RLock()  # a graph calls back on threads of its own


@contextlib.contextmanager
def guarded() -> Iterator[None]:
    """A failure to record must not end the program."""
    try:
        yield
    except Exception as error:
        library.gap("state", f"TensorFlow's ({type(error).__name__}: {error})"[:300])


def current() -> Any:
    """The graph that is being built, or None."""
    return None if tf.executing_eagerly() else ops.get_default_graph()


def outwards(graph: Any) -> Iterator[Any]:
    """This graph, and those of the functions, loops and branches around it."""
    while isinstance(graph, func_graph.FuncGraph):
        yield graph
        graph = graph.outer_graph


def within_function(graph: Any) -> Iterator[Any]:
    """The same, up to the nearest function."""
    for outer in outwards(graph):
        yield outer
        if not outer.is_control_flow_graph:
            return


def is_for_a_session() -> bool:
    return not ops.executing_eagerly_outside_functions()


def is_being_saved() -> bool:
    return bool(save_context.in_save_context())


def is_compiled(graph: Any) -> bool:
    return graph is not None and bool(control_flow_util.GraphOrParentsInXlaContext(graph))


def is_replicated() -> bool:
    return bool(tf.distribute.has_strategy() and not tf.distribute.in_cross_replica_context())


def on_tape(tensor: Any) -> bool:
    return bool(record.should_record_backprop([tensor]))


def tape_is_open() -> bool:
    return bool(record.could_possibly_record())


@contextlib.contextmanager
def unseen() -> Iterator[None]:
    """No tape sees these operations, and the program's own keep their names."""
    with record.stop_recording(), tf.name_scope("samebits"):
        yield


def raw(variable: Any) -> Any:
    """The tf.Variable within one of Keras's."""
    return variable if isinstance(variable, tf.Variable) else variable._value


def read(variables: Values) -> Values:
    with unseen():
        return {key: raw(variable).read_value() for key, variable in variables.items()}


def later(work: Callable[..., None], **groups: Values) -> None:
    """Calls `work` with NumPy arrays for the tensors: now, or whenever the graph runs."""
    keys = {name: list(group) for name, group in groups.items()}
    tensors = [tensor for group in groups.values() for tensor in group.values()]

    def call(*values: Any) -> list[Any]:
        arrays = map(np.asarray, values)
        with writing, guarded():
            work(**{name: {key: next(arrays) for key in some} for name, some in keys.items()})
        return []

    if tf.executing_eagerly():
        call(*tensors)
    else:
        with unseen():
            script_ops.py_func_common(call, tensors, [], stateful=True)


def line() -> Source:
    """The user's. AutoGraph runs a rewritten copy of a function, whose lines TensorFlow maps."""
    if not tf.executing_eagerly():
        for frame in reversed(list(tf_stack.extract_stack())):
            if is_users(frame.filename) and "__autograph_generated_file" not in frame.filename:
                return Source(frame.filename, frame.lineno)
    return users_line()
