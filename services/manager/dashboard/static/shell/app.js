// The frame around every view: navigation, the connection, and what needs attention.

import { locked } from "../core/api.js";
import { connection, epoch, useEvents } from "../core/events.js";
import { html, useErrorBoundary, useLayoutEffect, useRef, useState } from "../core/preact.js";
import { link, route } from "../core/router.js";
import { useStore } from "../core/store.js";
import { status, useTeam } from "../core/team.js";
import { troublesOf } from "../core/troubles.js";
import { Advice } from "../ui/advice.js";
import { Badge, Button } from "../ui/controls.js";
import { Confirmation } from "../ui/dialog.js";
import { Icon } from "../ui/icons.js";
import { Empty, ErrorState } from "../ui/states.js";
import { toast, Toasts } from "../ui/toasts.js";
import { ThemeButton } from "./theme.js";
import { Unlock } from "./unlock.js";

const AWAY = "The manager is away. This page goes on when it is back: `homecrew up`";
// Each view is loaded at first use from its folder's view.js, which exports it under its title.
const VIEWS = new Map(
  Object.entries({ team: "Team", conversations: "Conversations", builds: "Builds", moderation: "Moderation" }),
);

function View({ id, parts, params }) {
  const [{ Component, failure }, setModule] = useState({});
  const [crash] = useErrorBoundary((error) => console.error(error));
  const isOpen = useStore(connection) === "open";
  useLayoutEffect(() => {
    document.title = `${VIEWS.get(id)} · Homecrew`;
    // A browser never tries a failed import again, so none is tried while the manager is away.
    if (!isOpen) return;
    import(`../${id}/view.js`).then(
      (module) => setModule({ Component: module[VIEWS.get(id)] }),
      (error) => setModule({ failure: error }),
    );
  }, [isOpen]);
  if (failure ?? crash) {
    const error = new Error(`This view could not be shown: ${(failure ?? crash).message ?? "a file is missing"}`);
    return html`<div class="page"><${ErrorState} error=${error} retry=${() => location.reload()} /></div>`;
  }
  return Component && html`<${Component} parts=${parts} params=${params} />`;
}

function Content({ view, parts, params }) {
  const [isLocked, record] = [useStore(locked), useStore(epoch)];
  if (isLocked) return html`<${Unlock} />`;
  if (!VIEWS.has(view)) {
    return html`<${Empty} title="There is no such page"><${Button} href=${link(["team"])}>See the team<//><//>`;
  }
  // A view waits for the stream, so that nothing can happen unseen between its first read and its first event.
  return record > 0 && html`<${View} key=${`${view} ${record}`} id=${view} parts=${parts} params=${params} />`;
}

function Attention() {
  const troubles = troublesOf(useStore(status));
  const worst = troubles.find((trouble) => trouble.tone === "warn") ?? troubles[0];
  const words = worst?.tone === "warn" ? "Needs attention" : "Getting ready";
  return worst && html`<a href=${link(["team"])} title=${worst.title}><${Badge} tone=${worst.tone} dot>${words}<//></a>`;
}

function Announcements() {
  const { nameOf } = useTeam();
  useEvents(({ kind, data }) => kind === "shutdown" && toast(`${nameOf(data.agent)} is shut down after its last strike.`, "bad"));
  return null;
}

export function App() {
  const { view = "team", parts, params } = useStore(route);
  const [state, isLocked, main] = [useStore(connection), useStore(locked), useRef()];
  return html`
    <${Announcements} />
    <${Button} class="skip" onClick=${() => main.current.focus()}>Skip to the content<//>
    <header class="top">
      <a class="brand" href=${link(["team"])}><img src="dashboard/icon.svg" alt="" />Homecrew</a>
      <nav aria-label="Views">
        ${[...VIEWS].map(
          ([id, title]) =>
            html`<a href=${link([id])} aria-current=${id === view ? "page" : undefined}><${Icon} name=${id} />${title}</a>`,
        )}
      </nav>
      <div class="row">${view !== "team" && html`<${Attention} />`}<${ThemeButton} /></div>
    </header>
    <div role="status">
      ${state === "lost" && !isLocked &&
      html`<p class="banner"><${Advice} text=${AWAY} /></p>`}
    </div>
    <main ref=${main} tabindex="-1"><${Content} view=${view} parts=${parts} params=${params} /></main>
    <${Confirmation} />
    <${Toasts} />
  `;
}
