"""Trying a page with no script to follow: fill in its fields, click each button once, and reload."""

import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import Error, Page

MOST_CLICKS = 20
SECONDS = 6
ACTION_MILLISECONDS = 1000
# The input is made up and there is no server, so only errors count that neither could explain.
SLIP = re.compile(
    r"ReferenceError|TypeError: (?:Assignment to constant|Cannot \w+ properties of null \(\w+ "
    r"'(?:value|checked|textContent|inner\w+|style|class\w+|append\w*|remove\w*|addEventListener|on\w+)')"
)
BUTTONS = "button, [role=button], [onclick], input[type=button], input[type=submit]"
# "12" serves as a name and as a number alike.
SAMPLES = {"text": "12", "textarea": "12", "search": "12", "password": "12", "tel": "12", "number": "2"} | {
    "email": "a@example.com",
    "url": "http://localhost/",
    "date": "2030-01-15",
    "time": "12:30",
}
DESCRIBE = """(found, buttons) => found.map(e => {
    const text = name => (name ?? "").replace(/\\s+/g, " ").trim();
    const label = text(e.labels?.[0]?.innerText || e.placeholder || e.ariaLabel || e.title);
    const isButton = e.matches(buttons) && !e.matches("[type=checkbox], [type=radio]");
    return {
        type: isButton ? "button" : e.type,
        name: (isButton ? text(e.innerText || e.value) || label : "") || (e.id && "#" + e.id) || label,
        isUsable: e.checkVisibility() && !e.disabled && !e.readOnly,
        isEmpty: !e.value,
        options: [...e.options ?? []].slice(0, 12).map(option => text(option.text)),
    };
})"""
# Only the debugger's console can see listeners.
DEAD = """(() => {
    const acts = "[type=reset], [popovertarget], [commandfor], a *, dialog *, form[action] *, label *";
    // Playwright's own listeners capture at the window.
    const listens = node => Object.values(getEventListeners(node)).flat().some(
        one => /click|submit|pointer|mouse|touch/.test(one.type) && !(node === window && one.useCapture));
    const isHeard = node => node && (listens(node) || isHeard(node.parentNode));
    if (listens(window)) return [];
    const buttons = [...document.querySelectorAll("button, input[type=button], input[type=submit]")];
    const nameOf = e => (e.innerText || e.value).trim();
    const alive = buttons.filter(e => e.matches(acts) || isHeard(e) || isHeard(e.form)).map(nameOf);
    return buttons.filter(e => e.checkVisibility() && !e.disabled).map(nameOf).filter(n => !alive.includes(n));
})()"""


class Tour:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.everything = page.locator(f"{BUTTONS}, input, textarea, select")
        self.steps: list[str] = []
        self.controls: dict[str, dict[str, Any]] = {"fields": {}, "buttons": {}, "boxes": {}, "lists": {}}
        self.clicked: set[str] = set()
        self.dead: dict[str, bool] = {}
        self.slip = ""
        self.deadline = time.monotonic() + SECONDS

    def note(self, error: str) -> None:
        if SLIP.match(error):
            self.slip = self.slip or error

    async def make(self, settle: Callable[[], Awaitable[None]]) -> dict[str, Any]:
        """What was found, as the toolchain's `Controls`."""
        with suppress(Error):  # A button may lead away from the page, or close it.
            while not self.slip and await self.step():
                await settle()
            if self.steps and not self.slip:
                self.steps.append("reload")
                await self.page.reload()
                await settle()
        names = {kind: found if kind == "lists" else list(found) for kind, found in self.controls.items()}
        dead = [name for name in self.dead if self.dead[name]]
        return {**names, "dead": dead, "slip": self.slip, "steps": self.steps[-8:]}

    async def step(self) -> bool:
        """Fill in what is empty, and click the next button. False when none is left."""
        with suppress(Error):  # A control may be covered, or take the page away.
            if len(self.clicked) >= MOST_CLICKS or time.monotonic() > self.deadline:
                return False
            found = await self.look()
            fresh = [one for one in found if one["type"] == "button" and one["name"] not in self.clicked]
            if not fresh:
                return False
            self.clicked.add(fresh[0]["name"])
            for one in [one for one in found if one["type"] in SAMPLES and one["isEmpty"]][:12]:
                self.steps.append(f'type "{SAMPLES[one["type"]]}" into "{one["name"]}"')
                await one["place"].fill(SAMPLES[one["type"]], timeout=ACTION_MILLISECONDS)
            self.steps.append(f'click "{fresh[0]["name"]}"')
            await fresh[0]["place"].click(timeout=ACTION_MILLISECONDS)
        return True

    async def look(self) -> list[dict[str, Any]]:
        described = await self.everything.evaluate_all(DESCRIBE, BUTTONS)
        found = [
            one | {"place": self.everything.nth(n)} for n, one in enumerate(described) if one["isUsable"]
        ]
        kinds = {"button": "buttons", "checkbox": "boxes", "radio": "boxes", "select-one": "lists"}
        for one in found:
            kind = "fields" if one["type"] in SAMPLES else kinds.get(one["type"])
            if kind and 0 < len(one["name"]) <= 40 and len(self.controls[kind]) < MOST_CLICKS:
                self.controls[kind].setdefault(one["name"], [option[:40] for option in one["options"]])
        debugger = await self.page.context.new_cdp_session(self.page)
        asked = {"expression": DEAD, "includeCommandLineAPI": True, "returnByValue": True}
        dead = (await debugger.send("Runtime.evaluate", asked))["result"].get("value") or []
        # A listener may come later, so one sighting with a listener clears a button.
        for name in (one["name"] for one in found if one["name"] in self.controls["buttons"]):
            self.dead[name] = self.dead.get(name, True) and name in dead
        return found
