// One member's card, from which an agent is warned and reinstated.

import { api, path } from "../core/api.js";
import { live } from "../core/events.js";
import { count, number } from "../core/format.js";
import { classes, html, useLayoutEffect, useState } from "../core/preact.js";
import { link } from "../core/router.js";
import { useStore } from "../core/store.js";
import { Avatar, Badge, Button, confirm, Dialog, ErrorState, Facts, Field, Icon, Time, toast } from "../ui/index.js";

function State({ member }) {
  const drafts = useStore(live).drafts.filter((draft) => draft.from === member.id);
  const draft = drafts.find((one) => one.state !== "waiting") ?? drafts[0];
  if (draft) {
    const [tone, word] = draft.state === "waiting" ? ["warn", "Waiting"] : ["accent", "Writing"];
    return html`<a href=${link(["conversations", draft.threadId])} title="Open the thread"><${Badge} tone=${tone} dot>${word}<//></a>`;
  }
  if (member.status === "shutdown") return html`<${Badge} tone="bad" dot>Shut down<//>`;
  if (member.status === "offline") return html`<${Badge} tone="warn" dot>Offline<//>`;
  return member.modelError ? html`<${Badge} tone="warn" dot>No model<//>` : html`<${Badge} dot>Idle<//>`;
}

function Warning({ member, onClose }) {
  const [{ error, isSending }, setState] = useState({});
  const strike = member.warningCount + 1;
  // Its last strike may come from elsewhere while this is open.
  useLayoutEffect(() => void (strike > member.maxWarnings && onClose()), [strike]);
  function submit(event) {
    event.preventDefault();
    setState({ isSending: true });
    const reason = event.target.elements.reason.value.trim() || null;
    api.post(path`/agents/${member.id}/warning`, { reason }).then(onClose, (failure) => setState({ error: failure }));
  }
  return html`<${Dialog} title=${`Warn ${member.name}`} onClose=${onClose}>
    <form class="stack" onSubmit=${submit}>
      <p>This is strike ${strike} of ${member.maxWarnings}.${strike >= member.maxWarnings && " It shuts the agent down until you reinstate it."}</p>
      <${Field} label="Reason" hint="Optional. It goes into the record."><input name="reason" maxlength="2000" autocomplete="off" autofocus /><//>
      ${error && html`<${ErrorState} error=${error} />`}
      <div class="row end">
        <${Button} onClick=${onClose}>Cancel<//>
        <${Button} kind="danger" type="submit" disabled=${isSending}>Give a strike<//>
      </div>
    </form>
  <//>`;
}

export function Member({ member, usage, onChooseModel }) {
  const [isWarning, setWarning] = useState(false);
  const { id, name, warningCount, maxWarnings } = member;
  const isShutDown = warningCount >= maxWarnings;
  async function reinstate() {
    const text = `${name} has ${count(warningCount, "strike")}. The record keeps them, but they count no longer.`;
    if (!isShutDown && !(await confirm({ title: "Clear the strikes?", text, action: "Clear" }))) return;
    await api.post(path`/agents/${id}/reinstate`);
    toast(`${name} has no strikes now.`);
  }
  const strikes = html`<span class=${classes(warningCount > 0 && "struck")}>${warningCount} of ${maxWarnings}</span>`;
  const figures = {
    Speed: usage?.tokensPerSecond ? `${number(usage.tokensPerSecond)} tokens/s` : "–",
    Replies: number(usage?.calls ?? 0),
    Strikes: maxWarnings && strikes,
  };
  return html`<article class="card member" aria-label=${name}>
    <header>
      <${Avatar} id=${id} large />
      <h2>${name}${member.encrypted && html`<span role="img" aria-label="encrypted" title="Its messages travel encrypted"><${Icon} name="lock" /></span>`}</h2>
      <${State} member=${member} />
      <p>${member.role}</p>
    </header>
    <${Facts} of=${{ Model: member.model ? html`<span class="mono">${member.model}</span>` : "–" }} />
    <${Facts} of=${figures} />
    ${member.strikes &&
    html`<ol class="strikes" aria-label="Strikes">
      ${member.strikes.map(
        (strike) => html`<li key=${strike.id}>
          ${strike.messageId ? html`<a href=${link(["moderation"], { flag: strike.messageId })}>${strike.reason}</a>` : strike.reason}${" "}
          <${Time} at=${strike.at} />
        </li>`,
      )}
    </ol>`}
    <footer class="row">
      ${!isShutDown && html`<${Button} small href=${link(["conversations", "new"], { to: id })}>Message<//>`}
      ${onChooseModel && html`<${Button} small kind="quiet" onClick=${onChooseModel}>Model<//>`}
      ${maxWarnings && !isShutDown && html`<${Button} small kind="quiet" onClick=${() => setWarning(true)}>Warn<//>`}
      ${warningCount > 0 &&
      html`<${Button} small kind=${isShutDown ? "primary" : "quiet"} onClick=${reinstate}>${isShutDown ? "Reinstate" : "Clear strikes"}<//>`}
    </footer>
    ${isWarning && html`<${Warning} member=${member} onClose=${() => setWarning(false)} />`}
  </article>`;
}
