// The parts of an order that most people leave alone.

import { count } from "../core/format.js";
import { html } from "../core/preact.js";
import { Button, Field, toast } from "../ui/index.js";
import { change, changeEntry } from "./draft.js";

const LARGEST_TEST = 200_000;
const LIMITS = [
  { name: "rounds", label: "Rounds in each phase", usual: "As needed", max: 100 },
  { name: "maxTokens", label: "Tokens to write", usual: "60000" },
  { name: "maxSeconds", label: "Seconds", usual: "3600" },
];

async function addTests({ target }) {
  for (const file of [...target.files]) {
    if (file.size > LARGEST_TEST) toast(`${file.name} is over 200 kB. Split it up.`, "bad");
    else changeEntry("tests", file.name, await file.text());
  }
  target.value = "";
}

export function Options({ order, exists }) {
  const tests = Object.keys(order.tests);
  // A closed box cannot show which of its fields is wrong.
  const reveal = (event) => (event.target.closest("details").open = true);
  return html`<details class="order-options">
    <summary>Your own tests, and limits${tests.length > 0 && ` (${count(tests.length, "test file")})`}</summary>
    <div class="stack">
      <${Field} label="Test files" hint="They decide the outcome, and the team cannot change them. You can also write one when the build is over.">
        <input type="file" multiple onChange=${addTests} />
      <//>
      ${tests.length > 0 &&
      html`<div class="row">
        ${tests.map(
          (name) => html`<${Button} key=${name} small icon="close" label=${`Remove ${name}`} onClick=${() => changeEntry("tests", name)}>
            ${name}
          <//>`,
        )}
      </div>`}
      <div class="field-pair">
        ${LIMITS.map(
          ({ name, label, usual, max }) => html`<${Field} label=${label}>
            <input
              type="number"
              min="1"
              max=${max}
              placeholder=${usual}
              value=${order[name] ?? ""}
              onInvalid=${reveal}
              onInput=${({ target }) => change({ [name]: target.value ? Number(target.value) : undefined })}
            />
          <//>`,
        )}
      </div>
    </div>
  </details>
  ${exists &&
  html`<label class="row">
    <input type="checkbox" checked=${Boolean(order.fresh)} onChange=${({ target }) => change({ fresh: target.checked })} />
    Start afresh
  </label>`}`;
}
