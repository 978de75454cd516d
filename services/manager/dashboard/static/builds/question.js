// The question that a build waits on, and those that are settled.

import { api, path } from "../core/api.js";
import { html, useState } from "../core/preact.js";
import { Button, ErrorState, Output } from "../ui/index.js";
import { capital } from "./words.js";

export function Question({ build, question }) {
  const [[words, setWords], [error, setError]] = [useState(""), useState()];
  const send = (answer) => api.post(path`/builds/${build.id}/answer`, { question: question.id, answer }).catch(setError);
  function submit(event) {
    event.preventDefault();
    send(words);
  }
  return html`<form class="stack tight" aria-label="Question" onSubmit=${submit}>
    <h2 role="status">${question.text}</h2>
    ${question.details && html`<${Output} text=${question.details} />`}
    <div class="row choices">
      ${question.choices.map((choice) => html`<${Button} key=${choice} onClick=${() => send(choice)}>${capital(choice)}<//>`)}
    </div>
    ${question.freeText &&
    html`<div class="row own-answer">
      <input aria-label="Your own answer" placeholder="Or in your own words" required value=${words} onInput=${(event) => setWords(event.target.value)} />
      <${Button} kind="primary" type="submit">Answer<//>
    </div>`}
    ${error && html`<${ErrorState} error=${error} />`}
    <small>The clock is stopped. With no answer, the team takes “${question.default}”.</small>
  </form>`;
}

export const Answered = ({ build }) =>
  build.answered.map(
    ({ id, text, answer, assumed }) => html`<p key=${id} class="muted">${text} ${assumed ? "Assumed" : "Your answer"}: ${answer}</p>`,
  );
