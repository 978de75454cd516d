// A reporter for `node --test`, which writes a line for each case.
import { readFileSync } from "node:fs";

export default async function* (events) {
  const titles = [], printed = {}, open = new Set();
  const line = (id, status, message = "") => JSON.stringify({ id, status, message }) + "\n";
  for await (const { type, data } of events) {
    const isFile = data.nesting === 0 && data.file?.endsWith(data.name);
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type === "test:stderr") printed[data.file] = (printed[data.file] ?? "") + data.message;
    if (type === "test:dequeue" && isFile && readFileSync(data.file, "utf8").includes("node:test")) {
      open.add(data.file);
      yield line(data.file, "started");
    }
    // Only a file that ran to its end sums itself up. Node before 22.10 has no summaries.
    const hasEnded = type === "test:summary" || (type === "test:pass" && parseInt(process.versions.node) < 22);
    if (hasEnded && open.delete(data.file)) yield line(data.file, "loaded");
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details.error, cause = error?.cause ?? error;
    const status = data.skip || data.todo ? "skipped" : error ? "failed" : "passed";
    if (isFile) {
      const said = Object.keys(printed).filter(name => data.file.endsWith(name)).map(name => printed[name]);
      if (error || !readFileSync(data.file, "utf8").includes("node:test")) yield line(data.file, status, said.join("") || cause?.message);
    } else if (data.details.type !== "suite" || (error && error.failureType !== "subtestsFailed")) {
      const name = [...titles.slice(0, data.nesting), data.name].join(" > ");
      yield line(`${data.file}::${name}`, status, String(cause?.stack ?? cause ?? ""));
    }
  }
  yield line("end", "passed");
}
