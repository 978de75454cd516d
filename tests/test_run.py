"""`./run`, on a tiny project that installs without a network."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.crew import free_ports
from tests.needs import need
from tests.real_ollama import need_downloads

ROOT = Path(__file__).parent.parent
OURS = {"python3": f'exec "{sys.executable}" "$@"'}

BACKEND = """
import zipfile

def build_wheel(folder, *_, **__):
    name, info = "homecrew-1-py3-none-any.whl", "homecrew-1.dist-info"
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        wheel.write("client/__init__.py")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: homecrew\\nVersion: 1\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{info}/entry_points.txt", "[console_scripts]\\nhomecrew = client:main\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return name

build_editable = build_wheel
"""


@pytest.fixture
def project(tmp_path):
    files = {
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]',
        "backend.py": BACKEND,
        "requirements.txt": "",
        ".python-version": f"3.{sys.version_info.minor}\n",
        "client/__init__.py": "import os, sys\ndef main(): print(os.getcwd(), sys.argv[1:])",
        "services/__init__.py": "",
        "shared/__init__.py": "",
    }
    project = tmp_path / "a checkout"
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    for name in ("run", "client/bootstrap.py"):
        shutil.copy(ROOT / name, project / name)
    return project


def start(project, pythons, *arguments, **environ):
    """Run it from the folder above, where `pythons` maps the only Pythons on PATH to what they do."""
    programs = project.parent / "bin"
    if not programs.exists():
        programs.mkdir()
        for tool in filter(None, map(shutil.which, ("cat", "cksum", "dirname", "git", "readlink"))):
            (programs / Path(tool).name).symlink_to(tool)
        for name, script in pythons.items():
            (programs / name).write_text(f"#!/bin/sh\n{script}\n")
            (programs / name).chmod(0o755)
    return subprocess.Popen(
        [project / "run", *arguments],
        cwd=project.parent,
        env=os.environ
        | {"PATH": str(programs), "HOME": str(project.parent), "HOMECREW_CACHE": "cache"}
        | environ,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_it_installs_once_and_again_when_the_pins_change(project):
    pythons = {"python3": "exit 1", "python3.15": OURS["python3"]}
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


def test_it_gets_the_python_that_it_needs(project):
    need_downloads()
    (project / ".python-version").write_text("3.13\n")
    like_pyenv = {"python3": f"[ -e .python-version ] && exit 127\n{OURS['python3']}"}
    output, message = start(project, like_pyenv, "status").communicate()
    assert output.endswith("['status']\n"), message
    assert (project / ".venv/bin/python").resolve() == project.parent / "cache/python-3.13/bin/python3.13"


def test_a_failed_install_names_its_cause(project):
    (project / "requirements.txt").write_text("absent==1\n")
    index = f"http://127.0.0.1:{free_ports(1)[0]}"
    alone = {"PIP_CONFIG_FILE": os.devnull, "PIP_EXTRA_INDEX_URL": "", "PIP_PROXY": "", "no_proxy": "*"}
    for environ, cause in [
        ({"PIP_NO_INDEX": "1"}, "has no build of absent==1 for this Python"),
        ({"PIP_INDEX_URL": index, "PIP_RETRIES": "1"}, "cannot be reached. Check the network"),
    ]:
        process = start(project, OURS, **alone, **environ)
        assert cause in process.communicate()[1].splitlines()[-1]
        assert process.returncode == 1


def test_a_missing_build_is_named_while_getting_python_too(project):
    (project / ".python-version").write_text("3.13\n")
    (project / "requirements.txt").write_text("py-rattler==0.0.0.1\n")
    message = start(project, OURS, PIP_NO_INDEX="1").communicate()[1]
    assert "has no build of py-rattler==0.0.0.1" in message.splitlines()[-1]


def test_the_command_is_installed_from_the_checkout_a_wheel_or_git(project, tmp_path):
    need(shutil.which("git"), "git")
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    build = [sys.executable, "-c", "import backend; backend.build_wheel('..')"]
    commit = [[*git, "init", "-q"], [*git, "add", "."], [*git, "commit", "-q", "--no-gpg-sign", "-m", "All"]]
    for name, steps, source in [
        ("checkout", [], []),
        ("wheel", [build], ["homecrew-1-py3-none-any.whl"]),
        ("git", commit, [f"git+{project.as_uri()}"]),
    ]:
        (project / "client/__init__.py").write_text(f"def main(): print('from {name}')")
        for step in steps:
            subprocess.run(step, cwd=project, check=True)
        assert "to your PATH" in start(project, OURS, "install", *source).communicate()[1]
        assert subprocess.check_output([tmp_path / ".local/bin/homecrew"], text=True) == f"from {name}\n"


def test_installing_takes_no_name_for_a_package_and_replaces_no_other_command(project, tmp_path):
    assert "There is no homecrew." in start(project, OURS, "install", "homecrew").communicate()[1]
    (tmp_path / ".local/bin").mkdir(parents=True)
    (tmp_path / ".local/bin/homecrew").write_text("Mine")
    assert "is there already" in start(project, OURS, "install").communicate()[1]
    assert (tmp_path / ".local/bin/homecrew").read_text() == "Mine"


def test_without_a_recent_python_there_is_one_line_with_the_fix(project):
    process = start(project, {"python3": "exit 1"})
    [line] = process.communicate()[1].splitlines()
    assert (process.returncode, "needs Python 3.14 or newer" in line) == (1, True)


def test_the_bootstrap_keeps_to_the_syntax_of_older_pythons():
    assert ast.parse((ROOT / "client/bootstrap.py").read_text(), feature_version=(3, 10)).body
