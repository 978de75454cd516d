import pytest

from services.manager.builds.environment.packages import cargo_sources, network_settings
from services.manager.builds.environment.toolchain import TOOLCHAINS, toolchain_for_request, toolchain_of
from tests.trees import put, tree_of


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        ("a.py htmlcov/index.html htmlcov/a.html htmlcov/a.js", "python"),
        ("a.py package.json", "python"),
        ("a.py b.py package.json tailwind.config.js", "python"),
        ("pyproject.toml a.py tests/test_a.py package.json static/a.js static/b.js static/c.js", "python"),
        ("app.py templates/index.html templates/a.html static/a.js", "python"),
        ("package.json index.js test/a.js tools/x.py index.html", "node"),
        ("index.html app.js serve.py", "web"),
        ("src/main/java/A.java", "java"),
        ("pom.xml src/main/java/A.java", "maven"),
        ("settings.gradle.kts app/src/main/java/A.java", "gradle"),
        ("go.mod a.go scripts/a.py scripts/b.py", "go"),
        ("Cargo.toml src/lib.rs docs/index.html", "cargo"),
        ("Makefile a.c", None),
        ("Makefile a.c docs/index.html", None),
    ],
)
def test_a_repository_gets_its_toolchain(names, chosen):
    assert toolchain_of(names.split()) is TOOLCHAINS.get(chosen)


def test_a_named_language_narrows_the_choice():
    assert toolchain_of(["go.mod", "a.go", "a.py"], "python").name == "python"
    assert toolchain_for_request("A web page", "java").name == "java"
    requests = ("A web page", "In Java", "Parse HTML in Python", "A stack")
    assert [toolchain_for_request(one).name for one in requests] == ["web", "java", "python", "python"]


@pytest.mark.parametrize(
    ("name", "sources", "judges"),
    [
        (
            "python",
            "a.py src/build/größe.py",
            "tests/data.json a/conftest.py pytest.py sitecustomize.py tox.ini",
        ),
        ("node", "src/a.ts latest.js", "a.spec.ts test/a.js vitest.config.ts __mocks__/a.js a.snap"),
        ("maven", "src/main/java/target/TestRun.java", "src/test/resources/a.txt .mvn/maven.config"),
        ("go", "a/a.go", "a/a_test.go a/testdata/a.txt"),
    ],
)
def test_sources_and_judges_are_told_apart(name, sources, judges):
    toolchain, paths = TOOLCHAINS[name], f"{sources} {judges}".split()
    assert list(filter(toolchain.is_source, paths)) == sources.split()
    assert list(filter(toolchain.is_judge, paths)) == judges.split()
    assert not toolchain.is_judge(toolchain.manifests[0])


@pytest.mark.parametrize(
    ("name", "files", "path"),
    [
        ("python", "calc.py", "tests/test_calc.py"),
        ("python", "src/a/calc.py checks/unit/calc_test.py", "checks/unit/calc2_test.py"),
        ("node", "src/calc.ts src/other.spec.ts", "src/calc.spec.ts"),
        ("java", "Calc.java CalcTest.java", "Calc2Test.java"),
        ("maven", "m/src/main/java/a/Calc.java", "m/src/test/java/a/CalcTest.java"),
        ("go", "a/calc.go", "a/calc_test.go"),
        ("cargo", "crates/a/src/x/calc.rs", "crates/a/tests/calc.rs"),
        ("web", "index.html", "tests/index.steps"),
    ],
)
async def test_a_new_test_goes_where_the_runner_looks(tmp_path, name, files, path):
    async with tree_of(tmp_path, dict.fromkeys(files.split(), "")) as tree:
        assert TOOLCHAINS[name].test_path(files.split()[0], tree) == path
    assert TOOLCHAINS[name].is_test(path)


async def test_given_tests_are_placed_and_show_what_is_to_be_written(tmp_path):
    python, java, maven = (TOOLCHAINS[name] for name in ("python", "java", "maven"))
    junit = "package a.b;\nclass StackTest { Stack s = new Stack(); }"
    async with tree_of(tmp_path, {"have.py": ""}) as tree:
        assert python.placed("checks.py", "", tree) == "test_checks.py"
        assert python.placed("notes.txt", "", tree) is None
        assert python.placed("test_a.py", "", tree.with_texts({"tests/test_b.py": "#"})) == "tests/test_a.py"
        assert maven.placed("StackTest.java", junit, tree) == "src/test/java/a/b/StackTest.java"
        assert python.needed_by(["import os, pytest\nimport have\nfrom a.b import c"], tree) == ["a/b.py"]
        assert java.needed_by([junit], tree) == ["Stack.java"]


def test_mirror_settings_are_passed_on_and_secrets_are_not(tmp_path):
    files = {
        ".npmrc": "registry=https://npm.invalid\n//npm.invalid/:_authToken=hunter2\n_auth=hunter2",
        ".pip/pip.conf": "[global]\nindex-url = https://me:hunter2@pip.invalid/simple",
        ".cargo/config.toml": '[source.a]\nregistry = "https://a.invalid"\n[registry]\ntoken = "hunter2"',
    }
    put(tmp_path, files)
    found = network_settings({"SSL_CERT_FILE": "/ca.pem", "NPM_TOKEN": "hunter2"}, tmp_path)
    assert found.items() >= {
        ("npm_config_registry", "https://npm.invalid"),
        ("PIP_INDEX_URL", "https://pip.invalid/simple"),
        ("SSL_CERT_FILE", "/ca.pem"),
    }
    assert "hunter2" not in str(found)
    assert cargo_sources(tmp_path) == 'source."a".registry = "https://a.invalid"'
