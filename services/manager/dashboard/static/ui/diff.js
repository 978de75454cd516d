import { html, useLayoutEffect, useMemo, useRef, useState } from "../core/preact.js";
import { ErrorState } from "./states.js";

const KINDS = { "+": "added", "-": "removed", "\\": "remark" };
const ROWS_AT_ONCE = 50;

/** Whoever is about to show a diff can have its library fetched meanwhile. */
export const loadDiff = () => import("../vendor/diff/diff.min.js");

async function filesOf({ patch, before, after, name }) {
  await loadDiff();
  const { parsePatch, structuredPatch } = globalThis.Diff;
  if (patch !== undefined) return parsePatch(patch).filter((file) => file.hunks.length || file.newFileName);
  const file = structuredPatch(name, name, before, after, "", "", { context: 3, timeout: 2000 });
  if (!file) throw new Error("These texts differ too much to be compared here.");
  return file.hunks.length ? [file] : [];
}

function rowsOf({ oldStart, newStart, lines }) {
  let [old, now] = [oldStart, newStart];
  return lines.map((line) => ({
    kind: KINDS[line[0]],
    old: " -".includes(line[0] ?? " ") ? old++ : "",
    now: " +".includes(line[0] ?? " ") ? now++ : "",
    line,
  }));
}

/** Rows are drawn as they come near the screen, since thousands at once would hold the page up. */
function Rows({ rows, isFirst }) {
  const [[isNear, setNear], body] = [useState(isFirst), useRef()];
  useLayoutEffect(() => {
    const observer = new IntersectionObserver((seen) => seen.some((one) => one.isIntersecting) && setNear(true), { scrollMargin: "600px" });
    observer.observe(body.current);
    return () => observer.disconnect();
  }, []);
  const row = ({ kind, old, now, line }) => html`<tr class=${kind}><td>${old}</td><td>${now}</td><td>${line}</td></tr>`;
  return html`<tbody ref=${body}>${isNear ? rows.map(row) : html`<tr style=${{ height: `${rows.length}lh` }}><td colspan="3" /></tr>`}</tbody>`;
}

function File({ file }) {
  const name = [file.newFileName, file.oldFileName].find((one) => one && one !== "/dev/null") ?? "";
  const gap = { kind: "remark", line: "⋯" };
  const rows = file.hunks.flatMap((hunk, index) => [...(index ? [gap] : []), ...rowsOf(hunk)]);
  const total = (kind) => rows.filter((row) => row.kind === kind).length;
  const starts = Array.from({ length: Math.ceil(rows.length / ROWS_AT_ONCE) }, (_, index) => index * ROWS_AT_ONCE);
  return html`<details class="diff" open>
    <summary>
      <code>${name.replace(/^[ab]\//, "")}</code>
      <span class="added">+${total("added")}</span><span class="removed">−${total("removed")}</span>
    </summary>
    <div tabindex="0">
      <table>${starts.map((start) => html`<${Rows} isFirst=${!start} rows=${rows.slice(start, start + ROWS_AT_ONCE)} />`)}</table>
    </div>
  </details>`;
}

/** Shows a unified `patch` of any number of files, or how the text `before` became `after` in the file `name`. */
export function Diff({ patch, before = "", after = "", name = "" }) {
  const [{ files, error }, setResult] = useState({});
  useLayoutEffect(() => {
    filesOf({ patch, before, after, name }).then(
      (found) => setResult({ files: found }),
      (failure) => setResult({ error: failure }),
    );
  }, [patch, before, after, name]);
  const shown = useMemo(() => files?.map((file) => html`<${File} file=${file} />`), [files]);
  if (error) return html`<${ErrorState} error=${error} />`;
  if (files?.length === 0) return html`<p class="muted">No changes.</p>`;
  return html`<div class="stack">${shown}</div>`;
}
