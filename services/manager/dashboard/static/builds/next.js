// The manager's advice on a build that is not verified, with a button for each step.

import { api, path } from "../core/api.js";
import { html } from "../core/preact.js";
import { setParams } from "../core/router.js";
import { Button } from "../ui/index.js";
import { allowPackages, reorder } from "./draft.js";

const ACTIONS = {
  resume: ["Resume", (build) => api.post(path`/builds/${build.id}/resume`, { interactive: true })],
  add_test: ["Add a test", () => setParams({ tab: "tests", add: "test" })],
  edit_tests: ["Edit the tests", () => setParams({ tab: "tests" })],
  allow_packages: ["Allow and try again", allowPackages],
  change_check: ["Set the command", reorder],
  change_request: ["Edit the request", reorder],
};

export const NextSteps = ({ build }) =>
  build.nextSteps.length > 0 &&
  html`<ul class="next-steps" aria-label="Next steps">
    ${build.nextSteps.map(({ action, text }, place) => {
      const [label, act] = ACTIONS[action];
      return html`<li key=${action}><${Button} small kind=${!place && "primary"} onClick=${() => act(build)}>${label}<//>${text}</li>`;
    })}
  </ul>`;
