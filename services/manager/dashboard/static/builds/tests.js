// A build's tests. Once it is over they can be added to, corrected and removed, and its work is judged again.

import { api, path } from "../core/api.js";
import { html, useState } from "../core/preact.js";
import { useResource } from "../core/resource.js";
import { setParams } from "../core/router.js";
import { kept, useStore } from "../core/store.js";
import { Badge, Button, Code, confirm, Dialog, Empty, ErrorState, Field, Loaded, Notice } from "../ui/index.js";
import { changesFiles, isOver } from "./words.js";

const SKELETONS = {
  python: { name: "test_mine.py", example: "from module import function\n\ndef test_it():\n    assert function(2) == 4" },
  java: {
    name: "MyTest.java",
    example: "import static org.junit.jupiter.api.Assertions.*;\nimport org.junit.jupiter.api.Test;\n\nclass MyTest {\n  @Test void works() { assertEquals(4, Main.twice(2)); }\n}",
  },
  web: {
    name: "mine.steps",
    example: 'test: adds an item\ntype "Milk" into "Item"\nclick "Add"\nsee "Milk"',
    hint: 'One step a line: type "…" into "…", click "…", check "…", select "…" in "…", press "…", see "…", not see "…", reload.',
  },
};

/** What was typed and not saved, by build and file. It outlasts the dialog and a reload. */
const unsaved = kept("homecrew-tests", {});
const retest = (build, tests) => api.post(path`/builds/${build.id}/tests`, { tests, interactive: true });

function freeName(name, tests) {
  const isTaken = (one) => tests.some((test) => test.path.split("/").pop() === one);
  let free = name;
  for (let number = 2; name && isTaken(free); number++) free = name.replace(/mine|My/, `$&${number}`);
  return free;
}

function Editor({ build, test, tests, onClose }) {
  const { name: usual = "", example, hint } = SKELETONS[build.lang] ?? {};
  const key = `${build.id} ${test?.path ?? ""}`;
  const { name, text } = useStore(unsaved)[key] ?? { name: test?.path ?? freeName(usual, tests), text: test?.text ?? "" };
  const [error, setError] = useState();
  const keep = (draft) => unsaved.set({ ...unsaved.get(), [key]: draft });
  function submit(event) {
    event.preventDefault();
    retest(build, { [name.trim()]: text }).then(() => {
      keep(undefined);
      onClose();
    }, setError);
  }
  return html`<${Dialog} title=${test ? `Edit ${test.path}` : "Add a test"} wide onClose=${onClose}>
    <form class="stack" onSubmit=${submit}>
      ${!test && html`<${Field} label="File name"><input required value=${name} onInput=${(event) => keep({ name: event.target.value, text })} /><//>`}
      <${Field} label="Test" hint=${hint}>
        <textarea
          class="mono"
          aria-label="Test"
          rows="12"
          required
          autofocus
          spellcheck=${false}
          placeholder=${example}
          value=${text}
          onInput=${(event) => keep({ name, text: event.target.value })}
        />
      <//>
      ${error && html`<${ErrorState} error=${error} />`}
      <div class="row spread">
        <small>It becomes your test: it decides, and the team cannot change it.</small>
        <${Button} kind="primary" type="submit">Save and check<//>
      </div>
    </form>
  <//>`;
}

export function Tests({ build, params }) {
  const resource = useResource(path`/builds/${build.id}/tests`, { refreshOn: changesFiles(build) });
  const canChange = isOver(build) && !build.obstacle;
  const close = () => setParams({ add: undefined, edit: undefined });
  async function remove(test) {
    const text = "The build's work is then judged again without it.";
    if (await confirm({ title: `Remove ${test.path}?`, text, action: "Remove", danger: true })) await retest(build, { [test.path]: null });
  }
  const file = (test) => html`<section key=${test.path} class="stack tight">
    <div class="row spread">
      <span class="row"><span class="mono">${test.path}</span><${Badge}>${test.author === "team" ? "the team's" : "yours"}<//></span>
      ${canChange &&
      html`<span class="row">
        <${Button} small label=${`Edit ${test.path}`} onClick=${() => setParams({ edit: test.path })}>Edit<//>
        <${Button} small kind="quiet" label=${`Remove ${test.path}`} onClick=${() => remove(test)}>Remove<//>
      </span>`}
    </div>
    <${Code} text=${test.text} name=${test.path} />
  </section>`;
  const show = (tests) => {
    const edited = tests.find((test) => test.path === params.edit);
    return html`${build.obstacle && html`<${Notice}>${build.obstacle}<//>`}
      ${tests.length ? tests.map(file) : html`<${Empty} icon="check" title="No tests of its own" />`}
      ${canChange && html`<div><${Button} icon="plus" onClick=${() => setParams({ add: "test" })}>New test<//></div>`}
      ${canChange && (params.add || edited) && html`<${Editor} build=${build} test=${edited} tests=${tests} onClose=${close} />`}`;
  };
  return html`<${Loaded} resource=${resource}>${show}<//>`;
}
