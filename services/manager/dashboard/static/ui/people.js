import { classes, html } from "../core/preact.js";
import { useTeam } from "../core/team.js";
import { Icon } from "./icons.js";

/** The first letters of two words, also of one in camel case. */
const initials = (name) => (name.match(/\p{Lu}|(?<![\p{L}\p{N}])[\p{L}\p{N}]/gu) ?? ["?"]).slice(0, 2).join("");

export function Avatar({ id, large }) {
  const { member, nameOf } = useTeam();
  const hue = member(id)?.hue;
  return html`<span class=${classes("avatar", large && "large", hue && "hued")} style=${{ "--hue": hue }} aria-hidden="true">
    ${id === "user" ? html`<${Icon} name="person" />` : initials(nameOf(id)).toUpperCase()}
  </span>`;
}
