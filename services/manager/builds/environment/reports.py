"""Reading each kind of per-test report. A reader gives None where there is no report."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from xml.etree.ElementTree import ParseError

from junitparser import JUnitXml, JUnitXmlError, Skipped
from pydantic import BaseModel, ValidationError

from services.manager.builds.environment.results import Case, Status
from services.manager.builds.environment.wording import NOT_RUN, locate
from services.manager.builds.repository.tree import Tree

STATUSES: dict[str, Status] = {
    **dict.fromkeys(("passed", "pass", "ok"), "passed"),
    **dict.fromkeys(("skipped", "skip", "ignored", "pending", "todo", "disabled"), "skipped"),
}


@dataclass(frozen=True)
class Report:
    tree: Tree
    # The report files, with the copy's path taken out.
    texts: list[str]
    output: str
    # The message for a test that started and never ended.
    cut_short: str


def case(file: str, name: str, status: str, message: str = "") -> Case:
    bare = re.sub(r"^(?:[\w$]+::)+", "", name) if "::" in name else name.rpartition(" > ")[2]
    whole = f"{file}::{name}" if name else file
    return Case(
        id=whole, name=bare or file, file=file, status=STATUSES.get(status, "failed"), message=message
    )


class Line(BaseModel):
    """Homecrew's own reporters write these as they go. A later line replaces an earlier one."""

    id: str
    status: str
    message: str = ""


def lines(report: Report) -> list[Case] | None:
    found: dict[str, Line] = {}
    for raw in "\n".join(report.texts).split("\n"):
        with suppress(ValidationError):  # the last line may be cut short
            line = Line.model_validate_json(raw)
            found[line.id] = line
    has_ended = found.pop("end", None)
    cases = []
    for line in found.values():
        file, _, name = line.id.partition("::")
        message = {"planned": NOT_RUN, "started": report.cut_short}.get(line.status, line.message)
        if line.status != "loaded":  # a file, whose cases have lines of their own
            cases.append(case(file, name, line.status, message))
    return cases if has_ended or any(one.status == "failed" for one in cases) else None


def junit(report: Report) -> list[Case] | None:
    cases = []
    try:
        suites = [suite for text in report.texts for suite in JUnitXml.fromstring(text.encode())]
    except ParseError, JUnitXmlError:
        return None
    files: dict[str, str] = {}
    for test in (test for suite in suites for test in suite):
        owner, result = test.classname or "", next(iter(test.result), None)
        status = "passed" if result is None else "skipped" if isinstance(result, Skipped) else "failed"
        message = "" if result is None else result.text or result.message or ""
        if file := test._elem.get("file"):  # Mocha's, where the class is the titles of the suites
            cases.append(case(file, " > ".join(filter(None, [owner, test.name])), status, message))
            continue
        if owner not in files:
            stem = owner.partition("$")[0].replace(".", "/")
            files[owner] = locate(f"{stem}.java", report.tree) or locate(f"{stem}.kt", report.tree)
        name = re.sub(r"[({][\w\s,.$\[\]]*[)}]", "", test.name or "", count=1)
        cases.append(case(files[owner], f"{owner.rpartition('.')[2]}::{name}", status, message))
    return cases if suites else None


def jest(report: Report) -> list[Case] | None:
    """Vitest writes the same."""
    cases = []
    try:
        for file in (file for text in report.texts for file in json.loads(text)["testResults"]):
            tests = file["assertionResults"]
            if file["status"] == "failed" and all(test["status"] != "failed" for test in tests):
                cases.append(case(file["name"], "", "failed", file["message"]))
            for test in tests:
                name = " > ".join(filter(None, [*test["ancestorTitles"], test["title"]]))
                cases.append(
                    case(file["name"], name, test["status"], "\n".join(test["failureMessages"] or ()))
                )
    except ValueError, LookupError, TypeError:
        return None
    return cases if report.texts else None


class GoEvent(BaseModel):
    Action: str
    Package: str = ""
    ImportPath: str = ""
    Test: str = ""
    Output: str = ""


def go(report: Report) -> list[Case] | None:
    said: dict[tuple[str, str], list[str]] = {}
    ends: dict[tuple[str, str], str] = {}
    for raw in report.output.split("\n"):
        try:
            event = GoEvent.model_validate_json(raw)
        except ValidationError:  # Before Go 1.24 the compiler's errors are plain text.
            event = GoEvent(Action="build-output", Output=f"{raw}\n")
        key = (event.Package, event.Test)
        if not re.match(r"\s*(?:=== |--- |FAIL\b|# )", event.Output):
            said.setdefault(key, []).append(event.Output)
        if event.Action in ("run", "pass", "fail", "skip") and event.Package:
            ends[key] = event.Action
    module = re.search(r'(?m)^module\s+"?([^\s"]+)', report.tree.text("go.mod") or "")
    folders = {package: package.removeprefix(module[1] if module else "").strip("/") for package, _ in ends}
    wanted = {folder: package for package, folder in folders.items()}
    files = {
        (wanted[path.rpartition("/")[0]], name): path
        for path in report.tree.names
        if path.endswith("_test.go") and path.rpartition("/")[0] in wanted
        for name in re.findall(r"(?m)^func (\w+)\(", report.tree.text(path) or "")
    }
    cases = []
    failing = {package for (package, name), end in ends.items() if name and end in ("run", "fail")}
    for (package, name), end in ends.items():
        text, folder = "".join(said.get((package, name), ())), folders[package]
        if name:
            if end == "fail" and not text.strip():  # A subtest says why, or the parent has its panic.
                family = (key for key in said if key[1].partition("/")[0] == name.partition("/")[0])
                text = "".join(part for key in family if key[0] == package for part in said[key])
            text = re.sub(r"(?m)^ +(?=\w+\.go:\d)", f"{folder}/".lstrip("/"), text)
            text += report.cut_short * (end == "run")
            text = text if end in ("run", "fail") else ""
            cases.append(case(files.get((package, name.partition("/")[0]), ""), name, end, text))
        elif end == "fail" and package not in failing:
            text = re.sub(r"(?m)^\./", "", "".join(said.get(("", ""), ()))) + text
            cases.append(Case(id=f"./{folder}", name=package, status="failed", message=text))
    return cases if ends else None


def cargo(report: Report) -> list[Case] | None:
    heading = r"(?m)^ +(?:Running (?:unittests )?(\S+) \(.*?([\w-]+)-\w+\)|Doc-tests \S+)$"
    parts = re.split(heading, report.output)
    cases = []
    for target, crate, text in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        # In a workspace the path starts at the crate.
        paths = (f"{crate}/{target}", f"{crate}/{target}".replace("_", "-", (crate or "").count("_")), target)
        root = next(filter(None, (locate(path, report.tree) for path in paths if target)), "")
        said = dict(re.findall(r"(?ms)^---- ([^\n]+) stdout ----\n(.*?)(?=^---- |^failures:|\Z)", text))
        for name, status in re.findall(r"(?m)^test (.+?) \.\.\. (ok|FAILED|ignored)\b", text):
            name = name.removesuffix(" - should panic")
            message = re.sub(r"(?m)^thread '.*? panicked at ", "", said.get(name, ""))
            if target:
                file = next(filter(report.tree.__contains__, _modules(root, name)), root)
            else:  # An edit above a documentation test moves its line.
                file, _, name = re.sub(r" ?\(line \d+\)", "", name).partition(" -")
                name = f"doc{name}"
            cases.append(case(file, name, status, message))
        if re.search(r"(?m)^running \d+ tests?$", text) and "\ntest result: " not in text:
            cases.append(case(root, "", "failed", f"{text[-400:]}\n{report.cut_short}"))
    return cases if len(parts) > 1 else None


def _modules(root: str, name: str) -> Iterator[str]:
    parts = name.split("::")
    for length in range(len(parts) - 1, 0, -1):
        module = PurePosixPath(root).parent.joinpath(*parts[:length])
        yield from (f"{module}.rs", f"{module}/mod.rs")


READERS: dict[str, Callable[[Report], list[Case] | None]] = {
    reader.__name__: reader for reader in (lines, junit, jest, go, cargo)
}
