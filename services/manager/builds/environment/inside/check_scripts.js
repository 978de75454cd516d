// Compile each script given as JSON on standard input, running none, and print the causes as JSON.
const fs = require("fs");
const { spawnSync } = require("child_process");
const vm = require("vm");

function problem({ path, code, module }) {
  let said;
  try {
    if (!module) return void new vm.Script(code, { filename: path });
  } catch (error) {
    said = error.stack;
  }
  // A file does not say whether it is a module, and only this way gives a module's error its line.
  if (module || /^\s*(import|export)\b/m.test(code)) {
    const checked = spawnSync(process.execPath, ["--input-type=module", "--check"], { input: code });
    if (checked.status === 0) return;
    said = String(checked.stderr);
  }
  const [place, source = ""] = said.split("\n");
  const cause = said.match(/^\w*Error: .*/m)?.[0] ?? "cannot be compiled";
  return [path, `${path}:${place.split(":").pop()}: ${cause}\n    ${source.trim().slice(0, 200)}`];
}

console.log(JSON.stringify(JSON.parse(fs.readFileSync(0, "utf8")).map(problem).filter(Boolean)));
