import pytest

from services.manager.builds.environment.environment import Environments
from services.manager.builds.environment.results import Call
from services.manager.builds.environment.toolchain import TOOLCHAINS
from shared.settings import Settings

IMPORTS = "import org.junit.jupiter.api.*;\nimport static org.junit.jupiter.api.Assertions.*;\n"
TESTS = (
    IMPORTS + "class CalcTest {\n@Test void a() { assertEquals(0, Calc.twice(0)); }\n"
    "@Test void b() { assertEquals(2, Calc.twice(1)); } }"
)


def main(body):
    head = "import java.util.*; import java.io.*; public class Main { public static void main(String[] a)"
    return {"Main.java": f"{head} throws Exception {{ {body} }} }}"}


def calc(body):
    return {"Calc.java": f"class Calc {{ static int twice(int n) {{ {body} }} }}", "CalcTest.java": TESTS}


async def test_a_maven_layout_compiles_runs_and_passes(java, each_sandbox):
    files = {
        "src/main/java/bank/App.java": "package bank;\nclass App {\npublic static void main(String[] a) {\n"
        "System.out.println(a[0] + new java.util.Scanner(System.in).next() + bank.sums.Sum.of(1, 2)); } }",
        "src/main/java/bank/sums/Sum.java": "package bank.sums;\n"
        "public class Sum { public static int of(int a, int b) { return a + b; } }",
        "src/test/java/bank/sums/SumTest.java": f"package bank.sums;\n{IMPORTS}"
        "class SumTest { @Test void adds() { assertEquals(3, Sum.of(1, 2)); java.util.UUID.randomUUID(); } }",
    }
    assert (await java.compile(files)).ok
    ran = await java.start(files, args=["é"], stdin="ü")
    assert (ran.ending, ran.stdout) == ("finished", "éü3\n")
    result = await java.test(files)
    assert result.ok
    assert [(case.name, case.file) for case in result.cases] == [
        ("adds", "src/test/java/bank/sums/SumTest.java")
    ]


async def test_a_missing_jdk_is_named(tmp_path):
    settings = Settings(junit=__file__, environ={"JAVA_HOME": str(tmp_path)})
    assert "Install a JDK" in await Environments(settings).missing(TOOLCHAINS["java"])


async def test_a_jar_that_is_not_junit_is_named(java):
    assert "HOMECREW_JUNIT" in await Environments(Settings(junit=__file__)).missing(TOOLCHAINS["java"])


async def test_compiler_errors_name_their_files(java):
    result = await java.compile({"src/A.java": "class A {\nint x = y; }", "src/B.java": "class B {}"})
    assert (result.ok, result.broken) == (False, ["src/A.java"])
    assert result.output.startswith("src/A.java:2: error: cannot find symbol\nint x = y; }\n  symbol:")


@pytest.mark.parametrize(
    ("body", "ending"),
    [
        ("new Scanner(System.in).nextLine();", "needs_input"),
        ("new BufferedReader(new InputStreamReader(System.in)).readLine().trim();", "needs_input"),
        ("String s = null; s.trim(); System.in.read();", "crashed"),
        ("new ArrayList<String>().iterator().next();", "crashed"),
        ("main(a);", "crashed"),
        ('while (true) System.out.println("y".repeat(999));', "never_ends"),
    ],
)
async def test_endings_are_told_apart(java, body, ending):
    ran = await java.start(main(body))
    assert ran.ending == ending
    assert "java.base" not in ran.output
    assert ran.output.count("Main.java") <= 1


async def test_the_main_class_is_found_whatever_its_file_is_called(java):
    files = {
        "game.java": "class Board {}\nclass Game {\n"
        "public static void main(String[] a) { System.out.print(TestScore.TOP); } }",
        "TestScore.java": "// static void main(String[] a)\nclass TestScore { static int TOP = 100; }",
    }
    assert (await java.start(files)).stdout == "100"
    assert (await java.start({"A.java": "class A {}"})).ending == "no_entry"


async def test_a_failure_says_what_was_compared_and_its_id_selects_it(java):
    result = await java.test(calc("return n;"), ["CalcTest.java::CalcTest::b"])
    assert result.output == (
        "Tests: 1 found, 0 passed, 1 failed, 0 skipped.\n\nFAILED CalcTest.java::CalcTest::b\n"
        "org.opentest4j.AssertionFailedError: expected: <2> but was: <1>\n"
        "CalcTest.java:5: @Test void b() { assertEquals(2, Calc.twice(1)); } }"
    )


async def test_a_test_that_never_ends_fails_alone(java):
    result = await java.test(calc("while (n > 0); return 0;"), seconds=6)
    assert {case.name: case.status for case in result.cases} == {"a": "passed", "b": "failed"}


async def test_static_methods_are_called_with_plain_values(java):
    code = "package sums;\nclass Calc { static double half(long n) { return 1 / n * 0 + n / 2.0; } }"
    calls = [
        Call(code="half(3)", result="1.5"),
        Call(code="Calc.half(4)", result="3"),
        Call(code="half(0)", raises="ArithmeticException"),
        Call(code="absent(1)", result="1"),
        Call(code="half([1])", result="1"),
    ]
    called = await java.call({"src/main/java/sums/Calc.java": code}, calls, 2)
    assert [(one.ok, one.got, one.tried) for one in called] == [
        (True, "1.5", True),
        (False, "2.0", True),
        (True, "ArithmeticException: / by zero", True),
        (False, "there is no method absent", True),
        (False, "", False),
    ]


@pytest.mark.parametrize(
    "body",
    [
        "if (n > 0) System.exit(0); return 0;",
        "org.junit.jupiter.api.Assumptions.assumeTrue(n == 0); return 0;",
        "return oops;",
    ],
)
async def test_wrong_code_cannot_dodge_its_tests(java, body):
    result = await java.test(calc(body))
    assert not result.ok
    assert result.failed


async def test_no_test_run_is_no_pass(java):
    result = await java.test({"ATest.java": IMPORTS + "class ATest { void forgotten() {} }"})
    assert (result.ok, result.found) == (False, 0)


async def test_every_style_of_test_gets_its_verdict(java):
    many = """import org.junit.jupiter.params.*; import org.junit.jupiter.params.provider.*;
    class ManyTest {
        @ParameterizedTest @CsvSource({"1", "2"}) void many(int n) { assertEquals(1, n); }
        @Disabled @Test void off() {}
        @Test void keyword() { assert false : "a \\"quoted\\"\\nreason"; }
        @Nested class Inner { @Test void nested() {} }
    }"""
    files = {"ManyTest.java": IMPORTS + many, "BrokenTest.java": IMPORTS + "class BrokenTest { int x = y; }"}
    result = await java.test(files)
    assert result.found == 6
    assert {case.name: case.status for case in result.cases} == {
        "BrokenTest.java": "failed",
        "many[1]": "passed",
        "many[2]": "failed",
        "off": "skipped",
        "keyword": "failed",
        "nested": "passed",
    }
    assert {case.file for case in result.cases} == set(files)
