"""Go, Cargo, Maven and Gradle, each on a project in which `add` subtracts."""

from pathlib import Path

import pytest

from services.manager.builds.environment.results import BrokenEnvironment, Call
from tests.needs import need

DEBIAN = Path("/usr/share/maven-repo")
GO = {
    "go.mod": "module example.invalid/calc\n\ngo 1.19\n",
    "sums/calc.go": "package sums\n\nfunc Add(a, b int) int { return a - b }\n",
    "sums/calc_test.go": """package sums
import "testing"
func TestZero(t *testing.T) { if Add(0, 0) != 0 { t.Fail() } }
func TestSum(t *testing.T) { if got := Add(1, 2); got != 3 { t.Errorf("got %d", got) } }
""",
}
CARGO = {
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
    "src/lib.rs": "pub mod sums;",
    "src/sums.rs": "pub fn add(a: i32, b: i32) -> i32 { a - b }\n#[test] fn zero() { assert_eq!(add(0, 0), 0) }",
    "tests/calc.rs": "#[test]\nfn sum() { assert_eq!(calc::sums::add(1, 2), 3) }",
}
SOURCE, TEST = "src/main/java/sums/Calc.java", "src/test/java/sums/CalcTest.java"
JAVA = {
    SOURCE: "package sums;\nclass Calc { static int add(int a, int b) { return a - b; } }",
    TEST: """package sums;
import org.junit.jupiter.api.*;
class CalcTest {
    @Test void zero() { Assertions.assertEquals(0, Calc.add(0, 0)); }
    @Test void sum() { Assertions.assertEquals(3, Calc.add(1, 2)); }
}""",
}
GRADLE = """plugins { id "java" }
repositories { maven { url = uri("file:///usr/share/maven-repo") } }
dependencies {
    testImplementation "org.junit.jupiter:junit-jupiter-engine:debian"
    testImplementation "org.junit.jupiter:junit-jupiter-api:debian"
    testImplementation "org.junit.platform:junit-platform-launcher:debian"
}
test { useJUnitPlatform() }"""


def pom(library="junit-jupiter-engine"):
    plugins = ""
    for name in ("resources", "compiler", "surefire"):
        found = list(DEBIAN.glob(f"org/apache/maven/plugins/maven-{name}-plugin/[0-9]*[0-9]"))
        need(found, f"Debian's maven-{name}-plugin")
        plugins += (
            f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{found[0].name}</version></plugin>"
        )
    return f"""<project><modelVersion>4.0.0</modelVersion>
    <groupId>a</groupId><artifactId>calc</artifactId><version>1</version>
    <properties><maven.compiler.release>11</maven.compiler.release></properties>
    <dependencies><dependency><groupId>org.junit.jupiter</groupId><artifactId>{library}</artifactId>
    <version>debian</version></dependency></dependencies><build><plugins>{plugins}</plugins></build></project>"""


@pytest.fixture
def home(tmp_path):
    """A user whose Maven has all that Debian packages."""
    (tmp_path / "home/.m2").mkdir(parents=True)
    (tmp_path / "home/.m2/repository").symlink_to(DEBIAN)
    (tmp_path / "home/.m2/settings.xml").write_text("<settings><!-- hunter2 --></settings>")
    return {"HOME": str(tmp_path / "home")}


async def fails_then_passes(environment, tree, source, failing, place):
    def version(body):
        return tree.with_texts({source: tree.text(source).replace("a - b", body)})

    result = await environment.test(tree)
    assert sorted(case.status for case in result.cases) == ["failed", "passed"], result.output
    assert f"FAILED {failing}\n" in result.output
    assert f"\n{place}" in result.output
    assert not result.by_exit_code
    mended = await environment.test(version("a + b"), [failing])
    assert (mended.ok, mended.found) == (True, 1), mended.output
    if environment.toolchain.name != "gradle":  # Each of its runs takes ten seconds.
        broken = await environment.test(version("oops"))
        assert (broken.found, broken.failed) == (1, 1), broken.output
        assert f"\n{source}:" in broken.output
    return version


async def test_go(project):
    environment, tree = await project("go", GO)
    await fails_then_passes(
        environment, tree, "sums/calc.go", "sums/calc_test.go::TestSum", "sums/calc_test.go:4: got -1"
    )
    name = "sums/calc_test.go::TestSum"
    assert (await environment.trace(tree, [name], [], 120))[name].lines == {("sums/calc.go", 3): 1}
    invented = tree.with_texts({"sums/calc.go": 'package sums\nimport _ "example.invalid/invented"'})
    assert "example.invalid/invented" in (await environment.test(invented)).output
    assert (await environment.compile(tree.with_texts({"a.go": "package {"}))).broken == ["a.go"]
    program = tree.with_texts({"main.go": 'package main\nfunc main() { println("hello") }'})
    assert (await environment.start(program)).output == "hello"


async def test_cargo(project, each_sandbox):
    environment, tree = await project("cargo", CARGO, kind=each_sandbox)
    version = await fails_then_passes(
        environment, tree, "src/sums.rs", "tests/calc.rs::sum", "tests/calc.rs:2:"
    )
    exits = await environment.test(version("if a > 0 { std::process::exit(0) } else { b }"))
    assert {case.id: case.status for case in exits.cases} == {
        "src/sums.rs::sums::zero": "passed",
        "tests/calc.rs": "failed",
    }
    program = tree.with_texts({"src/main.rs": 'fn main() { print!("hello") }'})
    assert (await environment.start(program)).stdout == "hello"


async def test_maven(project, home):
    environment, tree = await project("maven", JAVA | {"pom.xml": pom()}, environ=home)
    version = await fails_then_passes(environment, tree, SOURCE, f"{TEST}::CalcTest::sum", f"{TEST}:5:")
    assert not (
        await environment.test(version("a > 0 ? quit() : 0; } static int quit() { System.exit(0); return 0"))
    ).ok
    assert (await environment.call(tree, [Call(code="add(1, 2)", result="3")], 2))[0].got == "-1"
    assert "hunter2" not in (await environment.shell(tree, f"cat {home['HOME']}/.m2/settings.xml", 5)).output


async def test_a_dependency_that_cannot_be_had_is_named_before_any_test_runs(project, home):
    files = JAVA | {"pom.xml": pom("absent")}
    environment, tree = await project("maven", files, environ=home)
    with pytest.raises(BrokenEnvironment, match=r"(?s)jupiter:absent.*could not be fetched.*mvn test"):
        await environment.prepare(tree)


async def test_gradle(project):
    environment, tree = await project("gradle", JAVA | {"build.gradle": GRADLE}, kind="bubblewrap")
    await fails_then_passes(environment, tree, SOURCE, f"{TEST}::CalcTest::sum", f"{TEST}:5:")
