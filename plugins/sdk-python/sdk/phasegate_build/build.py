"""Builds the project in the current folder into plugin.wasm and crds.json, in the folder that its argument names.

`phasegate plugin build` runs this with a Python that has pip and componentize-py.
"""

import hashlib
import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
import traceback
from pathlib import Path

from phasegate import Error

from . import project

SDK = Path(__file__).parent.parent
# The version that componentize-py puts into a component.
GUEST_PYTHON = "3.14"
NOT_SOURCES = {"__pycache__", "node_modules", "plugin.wasm", "conftest.py"}
NOT_SOURCES_AT_TOP = {"cases", "tests", "vendor", "config.yaml", "job.yaml", "README.md"}
MAX_SOURCE_BYTES = 64 * 2**20
# componentize-py's own script prints a failure as a traceback of itself.
COMPONENTIZE = """
import sys, componentize_py
try:
    componentize_py.script()
except AssertionError as error:
    sys.exit(str(error))
"""


def dependencies(folder: Path) -> list[str]:
    try:
        settings = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise Error(f"pyproject.toml: {error}") from None
    match settings.get("project", {}):
        case {"dependencies": list(found)} if all(isinstance(one, str) for one in found):
            return found
        case dict(table) if "dependencies" not in table:
            return []
    raise Error("pyproject.toml: project.dependencies must be a list of strings")


def install(requirements: list[str], packages: Path) -> None:
    """Makes `packages` hold these, unless it does already."""
    stamp, wanted = packages.with_suffix(".json"), json.dumps(requirements)
    if packages.is_dir() and stamp.is_file() and stamp.read_text(encoding="utf-8") == wanted:
        return
    stamp.unlink(missing_ok=True)
    shutil.rmtree(packages, ignore_errors=True)
    packages.mkdir()
    if requirements:
        print(f"Installing {', '.join(requirements)}", file=sys.stderr)
        pure = ["--only-binary=:all:", "--platform=any", "--implementation=py", f"--python-version={GUEST_PYTHON}"]
        quiet = ["--quiet", "--no-input", "--disable-pip-version-check", "--no-compile", "--no-warn-conflicts"]
        command = [sys.executable, "-I", "-m", "pip", "install", *pure, *quiet, f"--target={packages}"]
        if subprocess.run(
            [*command, "--", *requirements], env=os.environ | {"PIP_ROOT_USER_ACTION": "ignore"}
        ).returncode:
            raise Error(
                "cannot install the dependencies in pyproject.toml. Each, and all that it needs, must have a "
                "pure-Python wheel (py3-none-any), as a component cannot load native code"
            )
    stamp.write_text(wanted, encoding="utf-8")


def sources(folder: Path) -> dict[Path, bytes]:
    """The files that a plugin can import or read while it is imported, by their paths within the folder."""
    files, size = {}, 0
    for parent, folders, names in os.walk(folder):
        left_out = NOT_SOURCES | (NOT_SOURCES_AT_TOP if Path(parent) == folder else set())
        for entries in (folders, names):
            entries[:] = sorted(
                name for name in entries if name not in left_out and not name.startswith((".", "test_"))
            )
        folders[:] = [name for name in folders if not Path(parent, name, "pyvenv.cfg").exists()]
        for path in filter(Path.is_file, (Path(parent, name) for name in names)):
            size += path.stat().st_size
            if size > MAX_SOURCE_BYTES:
                raise Error(
                    f"the project's files exceed {MAX_SOURCE_BYTES // 2**20} MiB at {path}; move data elsewhere"
                )
            files[path.relative_to(folder)] = path.read_bytes()
    return files


def componentize(world: str, trees: list[dict[Path, bytes]], output: Path) -> None:
    """`trees` are the project, its dependencies and the SDK. They are copied, as the tool writes where it reads."""
    with tempfile.TemporaryDirectory(prefix="phasegate-") as scratch:
        roots = [Path(scratch, str(index)) for index in range(len(trees))]
        for root, tree in zip(roots, trees, strict=True):
            root.mkdir()
            for path, content in tree.items():
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).write_bytes(content)
        # Without a virtual environment, the tool would offer the plugin every package of this machine.
        Path(scratch, "empty/lib/site-packages").mkdir(parents=True)
        environment = os.environ | {"VIRTUAL_ENV": f"{scratch}/empty", "RUST_BACKTRACE": "0", "RUST_LIB_BACKTRACE": "0"}
        command = [sys.executable, "-I", "-c", COMPONENTIZE, "--quiet", f"--wit-path={SDK / 'wit'}", f"--world={world}"]
        command += ["componentize", "phasegate_build.exports", f"--output={output}"]
        if subprocess.run(command + [f"--python-path={root}" for root in roots], env=environment).returncode:
            raise Error(f"componentize-py failed. It imports the plugin in Python {GUEST_PYTHON} for WASI")


def build(folder: Path, out: Path) -> None:
    if not (folder / f"{project.ENTRY}.py").is_file():
        raise Error(f"the project has no {project.ENTRY}.py")
    packages = out / "packages"
    install(dependencies(folder), packages)
    installed = {path.relative_to(packages): path.read_bytes() for path in packages.rglob("*") if path.is_file()}
    trees = [sources(folder), installed, sources(SDK)]

    # A native import finds the world and the CRD, and shows a mistake at once and with the author's own paths.
    sys.path += [str(folder), str(packages)]
    plugin = project.load()
    (out / "crds.json").write_text(json.dumps(project.crds_of(plugin)), encoding="utf-8")

    # No two snapshots are alike, as Python draws a hash seed. Keeping the last gives unchanged source the same bytes.
    inputs = [(str(path), hashlib.sha256(tree[path]).hexdigest()) for tree in trees for path in sorted(tree)]
    digest = hashlib.sha256(json.dumps([importlib.metadata.version("componentize-py"), inputs]).encode()).hexdigest()
    component, stamp = out / "plugin.wasm", out / "inputs.sha256"
    if not (component.is_file() and stamp.is_file() and stamp.read_text(encoding="utf-8") == digest):
        stamp.unlink(missing_ok=True)
        componentize(project.world_of(plugin), trees, component)
        stamp.write_text(digest, encoding="utf-8")


def main() -> None:
    try:
        build(Path.cwd(), Path(sys.argv[1]))
    except Error as error:
        sys.exit(f"error: {error}")
    except Exception as error:
        # The frames that lead to the author's own say nothing about the mistake.
        frames = error.__traceback__
        while frames and not frames.tb_frame.f_code.co_filename.endswith(f"{os.sep}{project.ENTRY}.py"):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        sys.exit(1)


if __name__ == "__main__":
    main()
