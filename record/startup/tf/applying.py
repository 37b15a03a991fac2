"""Ends a step where an optimizer is applied, or where a function that cannot call back returns."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from .. import library
from . import graphs, optimizers, passes, taps
from .notes import Notes, nesting, note, notes_of
from .steps import Site, notes_here


class Running(threading.local):
    applies = False
    site: Site | None = None  # if its gradients can be read


running = Running()


def clusters_itself() -> bool:
    """Whether XLA picks parts of every graph, which any further reader of a tensor would move."""
    return bool(tf.config.optimizer.get_jit()) or "--tf_xla_auto_jit" in os.environ.get(
        "TF_XLA_FLAGS", ""
    )


def seal(graph: Any) -> str:
    """Why this graph must be left as it is. Empty if it need not."""
    if graphs.is_replicated():
        return "a tf.distribute strategy"
    return "XLA" if graph is not None and (graphs.is_compiled(graph) or clusters_itself()) else ""


def loss_here() -> Any:
    losses = (notes_of(graph).loss for graph in graphs.within_function(graphs.current()))
    return next((loss for loss in losses if loss is not None), None)


def open_site(optimizer: Any, variables: Sequence[Any], count: Any) -> Site | None:
    """None if the step cannot be recorded from here."""
    graph = graphs.current()
    if graphs.is_being_saved():
        return None
    if graphs.is_for_a_session():
        library.gap("state", "an optimizer in a session, which only samebits.snapshot can record")
        return None
    reason = seal(graph)
    if reason and graph is None:
        library.gap("state", f"eager steps under {reason}")
        return None
    site = Site(optimizer, variables, count)
    if not reason:
        return site
    library.gap("compiled graphs", f"the gradients and the loss under {reason}")
    for outer in graphs.within_function(graph):
        notes_of(outer).sealed[id(optimizer)] = site
    return None


def apply(
    work: Callable[[], Any],
    optimizer: Any,
    gradients: Sequence[Any],
    variables: Sequence[Any],
    *,
    count: Any = None,
    rate: Callable[[], Any] | None = None,
) -> Any:
    """`rate` is for the optimizers that do not tell `running.site` what they follow."""
    if running.applies:
        return work()
    site = before = None
    with graphs.guarded():
        site = open_site(optimizer, variables, count)
        before = site and site.read_state()
    running.applies, running.site = True, site
    try:
        with nesting.entered():
            result = work()
    finally:
        running.applies, running.site = False, None
    if site and before:
        with graphs.guarded():
            if rate:
                site.follows(gradients, variables, rate())
            note(Notes(steps=True))
            batch = []
            if notes_here().differentiates:
                batch = taps.batch_behind(tf.nest.flatten(list(gradients), expand_composites=True))
            site.end(before, batch, loss_here())
    return result


def rate_from_outside(optimizer: Any) -> Any:
    setting = optimizers.rate_setting(optimizer)
    if optimizers.is_variable(setting):
        return graphs.read({0: setting})[0]
    if hasattr(setting, "get_config"):  # a schedule, which depends on the count alone
        with graphs.unseen():
            return tf.convert_to_tensor(setting(optimizers.inner(optimizer)._iterations))
    library.gap("state", "a rate that is no variable and no schedule, in a compiled graph")
    return None


def call_sealed(work: Callable[[], Any], callee: Notes, arguments: Sequence[Any]) -> Any:
    """Of a function whose steps cannot call back."""
    graph = graphs.current()
    was_compiled = graph is not None and notes_of(graph).was_compiled
    if graphs.is_being_saved():
        return work()
    if graph is not None and (was_compiled or graphs.is_replicated() or clusters_itself()):
        for outer in graphs.within_function(graph):
            notes_of(outer).sealed.update(callee.sealed)
        return work()
    begun = []
    with graphs.guarded():
        begun = [
            (s, s.read_state(), rate_from_outside(s.optimizer)) for s in callee.sealed.values()
        ]
    result = work()
    with graphs.guarded():
        note(Notes(steps=True))
        batch = list(filter(passes.is_data, arguments)) if callee.differentiates else []
        for site, before, rate in begun:
            site.end(before, batch, None, rate)
    return result
