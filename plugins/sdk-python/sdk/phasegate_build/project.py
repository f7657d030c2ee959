"""Finds a project's plugin class, and what a build must know of it."""

import importlib
from abc import ABCMeta
from typing import Any

from phasegate import Error, Guard, JobPlugin, Manifest, NodeJobPlugin, decode
from phasegate.calls import PluginClass, types_of
from phasegate.codec import prepare
from phasegate.plugin import Plugin

ENTRY = "plugin"
WORLDS = {NodeJobPlugin: "node-job", JobPlugin: "job", Guard: "guard"}


def load() -> PluginClass:
    """Imports plugin.py, and gives its one class with a manifest. An `Error` says what is wrong with that."""
    values = vars(importlib.import_module(ENTRY)).values()
    classes: set[Any] = {value for value in values if isinstance(value, ABCMeta) and issubclass(value, Plugin)}
    found = [own for own in classes if hasattr(own, "manifest") and not classes & set(own.__subclasses__())]
    if len(found) != 1 or not WORLDS.keys() & found[0].__mro__:
        raise Error(
            f"{ENTRY}.py must have one class with a manifest that extends Guard, JobPlugin or NodeJobPlugin; it has "
            + (", ".join(sorted(own.__name__ for own in found)) or "none")
        )
    plugin: PluginClass = found[0]
    _check(plugin)
    return plugin


def world_of(plugin: PluginClass) -> str:
    return next(world for base, world in WORLDS.items() if issubclass(plugin, base))


def crds_of(plugin: PluginClass) -> list[dict[str, Any]]:
    if not issubclass(plugin, JobPlugin) or plugin.crd is None or plugin.manifest.job is None:
        return []
    kind, types = plugin.manifest.job, types_of(plugin)
    try:
        return [plugin.crd.definition(kind.api_version, kind.kind, types.spec, types.status)]
    except TypeError as error:
        raise Error(error) from None


def _check(plugin: PluginClass) -> None:
    name = plugin.__name__
    if not isinstance(plugin.manifest, Manifest):
        raise Error(f"{name}.manifest must be a Manifest")
    if plugin.__abstractmethods__:
        raise Error(f"{name} must implement {', '.join(sorted(plugin.__abstractmethods__))}")
    if issubclass(plugin, JobPlugin) != (plugin.manifest.job is not None):
        raise Error(f"{name}.manifest must have a `job` if it owns a kind, and none if it is a Guard")
    try:
        types = types_of(plugin)
        prepare(types.job)
        prepare(types.settings, strict=True)
    except (NameError, TypeError) as error:
        raise Error(error) from None
    decode(types.status, {}, "the empty status of a new job, so give each of its fields a default")
