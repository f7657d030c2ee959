"""Keeps modules importable in the sandbox, which has no files.

A component is a snapshot of the interpreter after it has imported the plugin. Libraries also import within functions,
as `datetime.strptime` and `str.encode` do, so the snapshot holds the compressed source of all that is not loaded yet.
"""

import sys
import zlib
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

# Parts of the standard library that need a terminal, a screen, processes or C libraries, or that only tools use.
UNUSABLE = frozenset(
    "__phello__ _pyrepl bdb ctypes curses dbm doctest ensurepip idlelib imaplib mailbox multiprocessing pdb "  # noqa: SIM905
    "pickletools pydoc pydoc_data site-packages test tkinter turtle turtledemo unittest venv wsgiref xmlrpc".split()
)


class Archive:
    """A finder and loader of modules, for `sys.meta_path`."""

    def __init__(self, folders: Sequence[Path], standard_library: Path) -> None:
        self._sources: dict[str, tuple[str, bytes]] = {}
        self._gather(standard_library, "", UNUSABLE)
        for folder in folders:
            self._gather(folder, "", frozenset())

    def _gather(self, folder: Path, prefix: str, left_out: frozenset[str]) -> None:
        for path in sorted(folder.iterdir()):
            if path.stem in left_out or path.name == "__pycache__" or path.stem == "__init__":
                continue
            if path.is_dir() and path.name.isidentifier():
                self._gather(path, f"{prefix}{path.name}.", frozenset())
                self._keep(prefix + path.name, path / "__init__.py")
            elif path.suffix == ".py":
                self._keep(prefix + path.stem, path)

    def _keep(self, name: str, path: Path) -> None:
        if name not in sys.modules and name not in self._sources:
            # A namespace package has no `__init__.py`.
            self._sources[name] = (str(path), zlib.compress(path.read_bytes() if path.exists() else b""))

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._sources:
            return None
        origin, _ = self._sources[name]
        spec = ModuleSpec(name, self, origin=origin, is_package=origin.endswith("/__init__.py"))  # type: ignore[arg-type]
        spec.has_location = True
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """The default module will do."""

    def exec_module(self, module: ModuleType) -> None:
        origin, source = self._sources[module.__name__]
        exec(compile(zlib.decompress(source), origin, "exec", dont_inherit=True), vars(module))
