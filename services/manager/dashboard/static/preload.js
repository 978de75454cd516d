// Has the first view's files fetched beside the shell's. It imports nothing, so that it can run before them.

const views = new Map(Object.entries(JSON.parse(document.getElementById("views").textContent)));
const [view = "team"] = location.hash.match(/\w+/) ?? [];
for (const href of views.get(view) ?? []) {
  const kind = href.endsWith(".css") ? { rel: "preload", as: "style" } : { rel: "modulepreload" };
  document.head.append(Object.assign(document.createElement("link"), { href, ...kind }));
}
