"""The native half of a build. The repository's integration tests make and run components."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from phasegate_build import build
from phasegate_build.archive import Archive

HEAD = "from dataclasses import dataclass\nfrom phasegate import *\n"
MANIFEST = "    manifest = Manifest('a', '1')\n"
GUARD = f"class A(Guard[Unread, Unread, NoSettings]):\n{MANIFEST}"


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "the project has no plugin.py"),
        ({"plugin.py": HEAD}, "must have one class with a manifest"),
        ({"plugin.py": HEAD + GUARD + GUARD.replace("A", "B")}, "it has A, B"),
        ({"plugin.py": f"{HEAD}class A(Guard):\n{MANIFEST}"}, "A must name its types"),
        ({"plugin.py": HEAD + GUARD.replace("Guard", "JobPlugin")}, "A must implement handle_phase"),
        ({"plugin.py": HEAD + GUARD.replace("NoSettings", "set[str]")}, "set[str] has no JSON form"),
        (
            {"plugin.py": f"{HEAD}@dataclass\nclass S:\n    a: int\n" + GUARD.replace("Unread, No", "S, No")},
            "a default",
        ),
        ({"plugin.py": "def (:\n"}, 'plugin.py", line 1'),
        ({"plugin.py": "\nimport nowhere\n"}, 'plugin.py", line 2'),
        ({"plugin.py": "", "pyproject.toml": "[project"}, "pyproject.toml: "),
        ({"plugin.py": "", "pyproject.toml": "project.dependencies = 'a'"}, "must be a list of strings"),
    ],
)
def test_a_mistake_ends_the_build_with_its_cause(tmp_path: Path, files: dict[str, str], message: str) -> None:
    write(tmp_path, {"pyproject.toml": "", ".out/keep": ""} | files)
    command = [sys.executable, "-B", "-P", "-m", "phasegate_build.build", ".out"]
    environment = os.environ | {"PYTHONPATH": str(build.SDK)}
    ended = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert ended.returncode == 1 and message in ended.stderr
    assert "phasegate_build" not in ended.stderr


def test_tests_environments_and_hidden_files_stay_out_of_a_component(tmp_path: Path) -> None:
    kept = ["plugin.py", "rules/data.json"]
    others = [".env", "test_plugin.py", "tests/a.py", "env/pyvenv.cfg", "env/lib/a.py", "vendor/a.py", "plugin.wasm"]
    write(tmp_path, dict.fromkeys(kept + others, ""))
    assert list(build.sources(tmp_path)) == [Path(name) for name in kept]


def test_the_archive_imports_modules_whose_files_are_gone(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    files = {"own/lazy/__init__.py": "from .space.deep import X", "own/lazy/space/deep.py": "X = 7", "library/a.py": ""}
    write(tmp_path, files)
    archive = Archive([tmp_path / "own"], standard_library=tmp_path / "library")
    for name in files:
        (tmp_path / name).unlink()
    monkeypatch.setattr(sys, "meta_path", [archive, *sys.meta_path])
    assert __import__("lazy").X == 7
