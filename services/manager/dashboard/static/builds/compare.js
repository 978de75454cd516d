// Two builds side by side: what each was given, how each did, and how their files differ.

import { api, path } from "../core/api.js";
import { when } from "../core/format.js";
import { classes, html } from "../core/preact.js";
import { useResource } from "../core/resource.js";
import { link, setParams } from "../core/router.js";
import { useTeam } from "../core/team.js";
import { Button, Diff, Empty, Loaded, Notice } from "../ui/index.js";
import { runAgain } from "./draft.js";
import { contentAt, fileAddress, LARGEST_SHOWN } from "./files.js";
import { BASES, capital, figuresOf, isOver, PHASES, Status } from "./words.js";

const MOST_FILES = 40;
const STAGES = { plan: "Planning", ...PHASES, finish: "Finishing" };
const CHECKS = {
  code: "Code",
  compile: "Compiling",
  user_tests: "Your tests",
  examples: "Examples",
  agreement: "Agreement",
  start: "Starting",
  team_tests: "Team's tests",
  review: "Review",
};

const nameOf = (build) => `${build.project}, ${when(build.orderedAt)}`;
// A review is its words. Of the other checks, the output is on each build's own page.
const findingOf = ({ kind, summary, output }) => (kind === "review" ? `${summary}\n${output}`.trim() : summary);
const keysOf = (objects) => [...new Set(objects.flatMap(Object.keys))];

/** The two builds' setups, and the text of each file that either has written. */
async function fetchBoth(builds) {
  const get = (part) => Promise.all(builds.map((build) => api.get(path`/builds/${build.id}/${part}`)));
  const [setups, listings] = await Promise.all([get("setup"), get("files").catch((error) => error)]);
  if (listings instanceof Error) return { setups, files: [], filesNote: listings.message };
  const written = [...new Set(listings.flat().filter((file) => file.change).map((file) => file.path))];
  async function textOf(name, side) {
    const file = listings[side].find((one) => one.path === name);
    if (!file) return "";
    return file.size > LARGEST_SHOWN ? undefined : (await contentAt(fileAddress(builds[side], name))).text;
  }
  const read = async (name) => ({ name, before: await textOf(name, 0), after: await textOf(name, 1) });
  const files = await Promise.all(written.slice(0, MOST_FILES).map(read));
  return {
    setups,
    files: files.filter(({ before, after }) => before !== after && ![before, after].includes(undefined)),
    filesNote: written.length > MOST_FILES && `Only the first ${MOST_FILES} files are compared.`,
  };
}

function Table({ builds, setups }) {
  const team = useTeam();
  const prompts = keysOf(setups.map((setup) => setup.prompts)).filter(
    (name) => setups[0].prompts[name] !== setups[1].prompts[name],
  );
  const ranOn = ({ models }, stage) =>
    models.filter((part) => part.stage === stage).map(({ agent, model }) => `${model} (${team.nameOf(agent)})`).join("\n");
  const columns = builds.map((build, side) => ({
    Outcome: [build.summary, build.error].filter(Boolean).join(" "),
    "Rests on": isOver(build) && capital(BASES[build.restsOn]),
    Phases: PHASES[build.phase] ?? "All",
    "Test files": Object.keys(setups[side].order.tests).join(", "),
    ...Object.fromEntries(prompts.map((name) => [`Prompt: ${name.replace("_", " ")}`, setups[side].prompts[name]])),
    ...Object.fromEntries(Object.entries(STAGES).map(([stage, label]) => [`${label} ran on`, ranOn(build, stage)])),
    ...figuresOf(build),
    Models: false,
    ...Object.fromEntries(build.checks.map((check) => [CHECKS[check.kind], findingOf(check)])),
  }));
  const rows = keysOf(columns).filter((name) => columns.some((column) => column[name]));
  return html`<table class="comparison">
    <thead>
      <tr>
        <td />
        ${builds.map(
          (build) => html`<th scope="col">
            <a href=${link(["builds", build.id])}>${nameOf(build)}</a>${" "}<${Status} build=${build} />
          </th>`,
        )}
      </tr>
    </thead>
    <tbody>
      ${rows.map(
        (name) => html`<tr key=${name} class=${classes(columns[0][name] === columns[1][name] && "muted")}>
          <th scope="row">${name}</th>
          ${columns.map((column) => html`<td>${column[name] || "–"}</td>`)}
        </tr>`,
      )}
    </tbody>
  </table>`;
}

function Comparison({ builds }) {
  const versions = builds.map((build) => `${build.id} ${build.status} ${build.usage.rounds}`).join();
  const both = useResource(versions, { load: () => fetchBoth(builds) });
  return html`<${Loaded} resource=${both}>
    ${({ setups, files, filesNote }) => {
      const [before, after] = setups.map((setup) => `${setup.order.request}\n`);
      return html`${before !== after && html`<${Notice} tone="warn">These two had different requests.<//>
          <${Diff} name="Request" before=${before} after=${after} />`}
        <${Table} builds=${builds} setups=${setups} />
        <h2>Files, from the earlier build to the later</h2>
        ${files.map((file) => html`<${Diff} key=${file.name} ...${file} />`)}
        ${(filesNote || !files.length) && html`<p class="muted">${filesNote || "Both wrote the same text."}</p>`}`;
    }}
  <//>`;
}

export function Compare({ build, setup, params, others }) {
  const candidates = others.filter((one) => one.id !== build.id && one.headline);
  const groups = {
    "The same request": candidates.filter((one) => one.headline === build.headline),
    "Other requests": candidates.filter((one) => one.headline !== build.headline),
  };
  const withId = (id) => candidates.find((one) => one.id === id);
  const other = withId(params.with) ?? withId(setup?.order.startFrom) ?? groups["The same request"][0];
  return html`${candidates.length > 0 &&
    html`<label class="row">
      Compare with
      <select value=${other?.id ?? ""} onChange=${(event) => setParams({ with: event.target.value })}>
        <option value="" disabled>Choose a build…</option>
        ${Object.entries(groups).map(
          ([label, group]) => group.length > 0 && html`<optgroup label=${label}>
            ${group.map((one) => html`<option value=${one.id}>${nameOf(one)}: ${one.status}</option>`)}
          </optgroup>`,
        )}
      </select>
    </label>`}
    ${other
      ? html`<${Comparison} builds=${[other, build].sort((one, next) => new Date(one.orderedAt) - new Date(next.orderedAt))} />`
      : html`<${Empty} icon="refresh" title="This request has run once">
          <p>Run it again with another prompt or model, and see the two side by side.</p>
          ${build.headline && html`<${Button} onClick=${() => runAgain(build)}>Set up a second run<//>`}
        <//>`}`;
}
