// The box in which any text can be tried.

import { api } from "../core/api.js";
import { html, useEffect, useState } from "../core/preact.js";
import { useTeam } from "../core/team.js";
import { Button, ErrorState, Verdict } from "../ui/index.js";

export function Trial() {
  const [[text, setText], [asked, setAsked], [result, setResult]] = [useState(""), useState(null), useState({})];
  const hasJudge = useTeam().status?.moderation.judge !== "off";
  // The quick layers answer first, so that a judge which is slow or hangs holds nothing up.
  useEffect(() => {
    if (!asked) return;
    const stop = new AbortController();
    const verdictOf = (judge) => api.post(`/moderate?trigger=true&judge=${judge}`, asked, { signal: stop.signal });
    async function check() {
      const verdict = await verdictOf(false);
      const isWaiting = hasJudge && !verdict.flagged;
      setResult({ asked, verdict, isWaiting });
      if (isWaiting) setResult({ asked, verdict: await verdictOf(true) });
    }
    check().catch((error) => stop.signal.aborted || setResult({ asked, error }));
    return () => stop.abort();
  }, [asked]);
  function type(event) {
    setText(event.target.value);
    setAsked(null);
  }
  // A verdict must not stand beside a text that it was not given for.
  const { verdict, isWaiting, error } = result.asked === asked ? result : {};
  return html`<section class="card stack tight">
    <h2><label for="trial">Try a text</label></h2>
    <textarea id="trial" rows="3" value=${text} onInput=${type} />
    <div class="row spread">
      <small>Not stored, and earns no strike.</small>
      <${Button} kind="primary" small disabled=${!text.trim()} onClick=${() => setAsked({ content: text })}>Check<//>
    </div>
    <div role="status">
      ${verdict && html`<${Verdict} verdict=${verdict} />`}
      ${isWaiting && html`<small>That is without the judge, which has yet to answer.</small>`}
      ${error && html`<${ErrorState} error=${error} />`}
    </div>
  </section>`;
}
