"""`./run`, on a tiny project that installs without a network."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

BACKEND = """
import os, zipfile

def build_editable(folder, *_, **__):
    name, info = "homecrew-1-py3-none-any.whl", "homecrew-1.dist-info"
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        wheel.writestr("homecrew.pth", os.getcwd())
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: homecrew\\nVersion: 1\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{info}/entry_points.txt", "[console_scripts]\\nhomecrew = client:main\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return name
"""


@pytest.fixture
def project(tmp_path):
    files = {
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]',
        "backend.py": BACKEND,
        "requirements.txt": "",
        "client/__init__.py": "import os, sys\ndef main(): print(os.getcwd(), sys.argv[1:])",
        "services/__init__.py": "",
        "shared/__init__.py": "",
    }
    project = tmp_path / "a checkout"
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    shutil.copy(ROOT / "run", project)
    return project


def start(project, pythons, *arguments):
    """Run it from the folder above, where `pythons` maps the only Pythons on PATH to what they do."""
    programs = project.parent / "bin"
    if not programs.exists():
        programs.mkdir()
        for tool in ("cat", "cksum", "dirname", "grep", "readlink"):
            (programs / tool).symlink_to(shutil.which(tool))
        for name, script in pythons.items():
            (programs / name).write_text(f"#!/bin/sh\n{script}\n")
            (programs / name).chmod(0o755)
    return subprocess.Popen(
        [project / "run", *arguments],
        cwd=project.parent,
        env=os.environ | {"PATH": str(programs)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_it_installs_once_with_a_newer_python_and_again_when_the_pins_change(project):
    pythons = {"python3": "exit 1", "python3.12": f'exec "{sys.executable}" "$@"'}
    printed = f"{project.parent.resolve()} ['ask', 'two words']\n"
    together = [start(project, pythons, "ask", "two words") for _ in range(2)]
    outputs, messages = zip(*(process.communicate() for process in together), strict=True)
    assert outputs == (printed, printed), messages
    assert "".join(messages).count("Installing") == 1
    assert list(project.glob("shared/__pycache__/*.pyc"))
    assert start(project, pythons, "ask", "two words").communicate() == (printed, "")

    (project / "requirements.txt").write_text("./no-such-package")
    for _ in range(2):
        output, message = start(project, pythons).communicate()
        assert output == ""
        assert message.endswith("then run this again.\n")


@pytest.mark.parametrize(
    ("python", "advice"),
    [
        ("exit 1", "needs Python 3.11 or newer"),
        ('case "$2" in *ensurepip*) exit 1;; *print*) echo python3.12;; esac', "apt install python3.12-venv"),
    ],
)
def test_an_unfit_python_gets_one_line_with_the_fix(project, python, advice):
    process = start(project, {"python3": python})
    [line] = process.communicate()[1].splitlines()
    assert advice in line
    assert process.returncode == 1
