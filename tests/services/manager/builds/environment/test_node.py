import json

import pytest

from tests.trees import put

RIGHT, WRONG = "exports.add = (a, b) => a + b;", "exports.add = (a, b) => a - b;"
EXITS = "exports.add = (a, b) => a && process.exit(0);"
TESTS = """const assert = require("node:assert"), { add } = require("../calc.js");
describe("add", () => {
  it("keeps zero", () => assert.strictEqual(add(0, 0), 0));
  it("sums (small)", () => assert.strictEqual(add(1, 2), 3));
  it.skip("waits", () => {});
});"""
NODE = 'const { describe, it } = require("node:test"); '
FAILING = "test/calc.test.js::add > sums (small)"
RUNNERS = {"jest": "30", "mocha": "11", "vitest": "4"}


@pytest.mark.parametrize("script", ["node --test", "jest", "mocha -R dot", "vitest --globals"])
async def test_each_runner_reports_each_test(project, script):
    is_builtin = script.startswith("node")
    scripts = {"test": "npm run unit", "unit": script, "preinstall": "exit 1"}
    files = {
        "package.json": json.dumps({"scripts": scripts, "devDependencies": {} if is_builtin else RUNNERS}),
        "calc.js": WRONG,
        "test/calc.test.js": NODE * is_builtin + TESTS,
    }
    environment, tree = await project("node", files)
    result = await environment.test(tree)
    assert [case.status for case in result.cases] == ["passed", "failed", "skipped"], result.output
    failed = result.cases[1]
    assert (failed.id, failed.name, result.by_exit_code) == (FAILING, "sums (small)", False)
    assert "\ntest/calc.test.js:4: it(" in failed.message
    assert "node_modules" not in failed.message
    mended = await environment.test(tree.with_texts({"calc.js": RIGHT}), [FAILING])
    assert (mended.ok, mended.found) == (True, 1)
    if script.startswith(("node", "mocha")):
        code = (
            "// \U0001f600\nexports.add = (a, b) => {\n  if (!a) {\n    return 0;\n  }\n  return a - b;\n};\n"
        )
        traces = await environment.trace(tree.with_texts({"calc.js": code}), [FAILING], [], 30)
        ran = {n for path, n in traces[FAILING].lines if path == "calc.js"}
        assert ({3, 6} <= ran, 4 in ran) == (True, is_builtin)  # node:test selects a whole suite.
    assert not (await environment.test(tree.with_texts({"calc.js": EXITS}))).ok
    broken = await environment.test(tree.with_texts({"calc.js": "missing();"}))
    assert (broken.failed, "missing is not defined" in broken.output) == (1, True)


async def test_a_workspace_link_leads_to_the_copy(project, tmp_path, each_sandbox):
    files = {
        "package.json": '{"type": "module", "workspaces": ["packages/*"], "scripts": {"test": "node --test"}}',
        "packages/calc/package.json": '{"name": "@my/calc", "type": "module", "main": "index.ts"}',
        "packages/calc/index.ts": "export const add = (a: number, b: number) => a - b;",
        "a.test.ts": 'import test from "node:test"; import { add } from "@my/calc"; import three from "three";\n'
        'test("sums", t => t.assert.equal(add(1, 2), three));',
    }
    put(tmp_path / "owner", {"node_modules/three/index.js": "module.exports = 3", "node_modules/@my/x": ""})
    (tmp_path / "owner/node_modules/@my/calc").symlink_to("../../packages/calc")
    environment, tree = await project("node", files, kind=each_sandbox)
    assert (await environment.test(tree)).failed == 1
    source = "packages/calc/index.ts"
    result = await environment.test(tree.with_texts({source: files[source].replace("a - b", "a + b")}))
    assert result.ok, result.output


async def test_another_script_is_judged_by_its_exit_code_and_cannot_be_changed(project):
    files = {"package.json": '{"scripts": {"test": "node index.js"}}', "index.js": "process.exit(1)"}
    environment, tree = await project("node", files)
    result = await environment.test(tree.with_texts({"package.json": '{"scripts": {"test": "true"}}'}))
    assert ([case.id for case in result.cases], result.failed, result.by_exit_code) == (["npm test"], 1, True)
    mended = tree.with_texts({"index.js": "console.log(process.argv[2])"})
    assert (await environment.test(mended)).ok
    assert (await environment.start(mended, args=["é"])).stdout == "é\n"
