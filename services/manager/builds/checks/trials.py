"""Trying the request's examples on a version of the project."""

import ast
import json
import re
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, TypeAdapter, ValidationError

from services.manager.builds.assignment import Assignment
from services.manager.builds.checks.examples import Call, arguments
from services.manager.builds.checks.runs import Run
from services.manager.builds.checks.variations import further_calls, typed_calls
from services.manager.builds.sandbox.scratch import Leftovers
from services.manager.builds.toolchains.toolchain import Files

EXAMPLE_SECONDS = 2.0
FURTHER_SECONDS = 0.25
# Unless the code raises them itself, these are no way of refusing an input.
_ACCIDENTS = ("Index", "Type", "Name", "UnboundLocal", "Attribute", "ZeroDivision", "Recursion")


@dataclass
class Trial:
    expected: str
    # What happened instead, if it failed.
    problem: str | None


class _Probed(BaseModel):
    ok: bool
    got: str
    answer: str | None


async def try_examples(work: Assignment, files: Files) -> list[Trial]:
    calls = await (_java_calls if work.toolchain.name == "java" else _python_calls)(work, files)
    return calls + await _runs(work, files)


async def further_answers(work: Assignment, files: Files) -> list[str | None]:
    probed = await _probe(work, files, further_calls(work.calls), FURTHER_SECONDS)
    return [] if isinstance(probed, str) else [result.answer for result in probed]


async def crash_on_every_input(work: Assignment, files: Files) -> str | None:
    """For a function with no examples: the first crash, if nothing that its type hints allow gets through."""
    calls = typed_calls(work.stub.with_docstring) if work.stub and not work.calls else []
    probed = await _probe(work, files, calls, FURTHER_SECONDS)
    if isinstance(probed, str) or not probed:
        return None
    code = "\n".join(work.sources(files).values())
    accidents = tuple(f"{kind}Error: " for kind in _ACCIDENTS if f"raise {kind}" not in code)
    has_crashed = all(result.answer is None and result.got.startswith(accidents) for result in probed)
    return f"{calls[0].code} gives {probed[0].got}" if has_crashed else None


def _trial(call: Call, problem: str | None) -> Trial:
    wanted = f"raise {call.raises}" if call.raises else f"return {call.result}"
    return Trial(call.raises or call.result or "", problem and f"{call.code} should {wanted}, but {problem}")


async def _python_calls(work: Assignment, files: Files) -> list[Trial]:
    code = "\n".join(work.sources(files).values())
    # "deposit(5) returns 5" and "account.deposit(5) returns 5" speak of an object that nothing here makes.
    methods = set(re.findall(r"(?m)^ +def (\w+)\(self\b", code)) - set(re.findall(r"(?m)^def (\w+)", code))
    has_setup = not all(call.expects for call in work.calls)
    calls = [call for call in work.calls if has_setup or call.function.split(".")[-1] not in methods]
    probed = await _probe(work, files, calls, EXAMPLE_SECONDS)
    if isinstance(probed, str):
        return [Trial("", f"Importing the code fails: {probed}")]
    return [
        _trial(call, None if result.ok else f"gives {result.got}")
        for call, result in zip(calls, probed, strict=False)
        if call.expects
    ]


async def _probe(work: Assignment, files: Files, calls: list[Call], seconds: float) -> list[_Probed] | str:
    if not calls:
        return []
    sources = work.sources(files)
    names = {call.function.split(".")[0] for call in (*work.calls, *calls)}
    wanted = [
        path
        for path, code in sources.items()
        if PurePosixPath(path).stem in names or names & set(re.findall(r"(?m)^(?:def |class )?(\w+)", code))
    ]
    task = {
        "modules": [path.removesuffix(".py").replace("/", ".") for path in wanted or sources],
        "calls": [call.model_dump() | {"seconds": seconds} for call in calls],
    }
    probe = {"_probe.py": Path(__file__).with_name("probe.py").read_text(encoding="utf-8")}
    ran = await work.toolchain.run(
        {**files, **probe}, entry="_probe.py", stdin=json.dumps(task), timeout=5 + seconds * len(calls)
    )
    try:
        return TypeAdapter(list[_Probed]).validate_json(ran.stdout.rstrip().rpartition("\n")[2])
    except ValidationError:
        return "\n".join(ran.output.splitlines()[-3:]) or "it ends the program"


async def _java_calls(work: Assignment, files: Files) -> list[Trial]:
    """Only static methods that take and return plain values can be called without guessing."""
    cases = {f"example{n}": (call, _assertion(work, files, call)) for n, call in enumerate(work.calls)}
    cases = {name: case for name, case in cases.items() if case[1]}
    if not cases:
        return []
    methods = "".join(
        f"@Test void {name}() throws Exception {{ {case[1]} }}\n" for name, case in cases.items()
    )
    imports = "import org.junit.jupiter.api.*;\nimport static org.junit.jupiter.api.Assertions.*;\n"
    test = {"RequestExamplesTest.java": f"{imports}class RequestExamplesTest {{\n{methods}}}\n"}
    tested = await work.toolchain.test({**files, **test}, only=test)
    trials = []
    for name, (call, _) in cases.items():
        result = next((case for case in tested.cases if re.search(rf"\b{name}\b", case.name)), None)
        problem = result.message if result else tested.output
        trials.append(
            _trial(call, None if result and result.status == "passed" else f"fails: {problem[:300]}")
        )
    return trials


def _assertion(work: Assignment, files: Files, call: Call) -> str | None:
    values, method = arguments(call.code), call.function.split(".")[-1]
    result = ast.literal_eval(call.result or "0")
    if not (values and call.expects) or not all(isinstance(v, int | float | str) for v in (*values, result)):
        return None
    sources = work.sources(files)
    owners = {"", *(PurePosixPath(path).stem for path in sources)}
    if call.function.rpartition(".")[0] in owners and not any(
        re.search(rf"\b{method} ?\(", c) for c in sources.values()
    ):
        return f'fail("there is no method {method}");'
    for path, code in sources.items():
        declared = re.findall(rf"(?<!private )\bstatic [^=;(]*\b{method} ?\(([^()]*)\)", code)
        for kinds in (re.findall(r"(\w+)(?:\.\.\.)? +\w+ *(?:,|$)", one) for one in declared):
            if len(kinds) != len(values) and len(declared) > 1:
                continue
            owner = ".".join([*re.findall(r"(?m)^package ([\w.]+);", code), PurePosixPath(path).stem])
            literals = map(_java_literal, values, [*kinds, *[""] * len(values)], strict=False)
            called = f"{owner}.{method}({', '.join(literals)})"
            if call.raises:
                return f"assertThrows({call.raises}.class, () -> {called});"
            if isinstance(result, bool | str):
                return f'assertEquals("" + {json.dumps(result)}, "" + {called});'
            return f'assertEquals({float(result)}, Double.parseDouble("" + {called}), 1e-6);'
    return None


def _java_literal(value: object, kind: str) -> str:
    written = json.dumps(value)
    if isinstance(value, str):
        return f"{written}.charAt(0)" if kind in ("char", "Character") and len(value) == 1 else written
    suffixes = {"float": "f", "double": "d", **({"long": "L"} if isinstance(value, int) else {})}
    return written + ("" if isinstance(value, bool) else suffixes.get(kind.lower(), ""))


async def _runs(work: Assignment, files: Files) -> list[Trial]:
    """An example that stands apart may mean a fresh start, or go on from all before it. Either will do."""
    trials, earlier, terminal, whole = [], list[Run](), Leftovers(), Leftovers()
    for run in work.runs:
        if not run.follows:
            earlier, terminal = [], Leftovers()
        are_alike = terminal == whole
        problem = await _problem(work, files, run, terminal)
        if are_alike:
            whole = replace(terminal)
        elif not await _problem(work, files, run, whole):
            problem = None
        if problem and earlier:
            problem = f"After runs with {', '.join(str(one.args) for one in earlier[-5:])}:\n{problem}"
        if run.output:
            trials.append(Trial(run.output, problem))
        earlier.append(run)
    return trials


async def _problem(work: Assignment, files: Files, run: Run, left: Leftovers) -> str | None:
    stem = PurePosixPath(run.entry).stem
    entry = next((path for path in work.sources(files) if PurePosixPath(path).stem == stem), None)
    ran = await work.toolchain.run(files, entry=entry, args=run.args, stdin=run.stdin, left=left)
    expected = run.output.split()
    # A program that reads input may well prompt for it first, and again afterwards.
    pattern = r"(?<![\w.-])" + r"\s+".join(map(re.escape, expected)) + r"(?!\w|\.\d)"

    if ran.stdout.split() == expected or ((run.stdin or ran.exit_code) and re.search(pattern, ran.stdout)):
        return None
    given = f"arguments {run.args} and " if run.args else ""
    wanted = f"With {given}the input {run.stdin!r} it should print:\n{run.output.strip()}"
    return f"{wanted}\nbut it gives:\n{ran.output.strip()[-400:] or '(nothing)'}"
