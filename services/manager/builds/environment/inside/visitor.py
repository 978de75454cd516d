"""Taking a step on a page as a person would: finding things by what they are called, with real input."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Any

from playwright.async_api import Error, Locator, Page

LOOKS, PAUSE_SECONDS = 20, 0.05
ACTION_MILLISECONDS = 5000
FIELDS = (
    "textarea, [contenteditable], input:not([type=checkbox], [type=radio], [type=button], [type=submit], "
    "[type=reset], [type=hidden])"
)
CONTROLS = "button, a, summary, [role=button], [onclick], input[type=button], input[type=submit]"
BOXES = "input[type=checkbox], input[type=radio], [role=checkbox]"
# Typed text is not something that the page shows, or typing alone would satisfy a check.
SHOWN = """typed => [
    document.body?.innerText ?? "",
    ...[...document.querySelectorAll("textarea, input:not([type=checkbox], [type=radio], [type=password])")]
        .filter(field => field.checkVisibility() && !typed.includes(field.value)).map(field => field.value),
].join("\\n").trim()"""
CONTENT = """found => found.map(e => e.matches("input, textarea") ? e.value
    : e.matches("select") ? e.selectedOptions[0]?.text ?? "" : e.innerText ?? e.textContent).join("\\n")"""
NAMES = """found => found.map(e => e.innerText?.trim() || e.labels?.[0]?.innerText.trim() || e.placeholder
    || e.ariaLabel || (e.id && "#" + e.id) || e.getAttribute("value")
    || e.parentElement.innerText).filter(Boolean)"""
SETTLED = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


class StepFailed(Exception):
    pass


def shows(shown: str, wanted: str) -> bool:
    """Case and spacing aside, and as whole words and numbers: "1" is not in "10", "1.5" or "-1"."""
    shown, wanted = (" ".join(text.split()) for text in (shown, wanted))
    if not wanted:
        return not shown
    before = (
        r"(?<!\d)(?<!\d[.,])(?<!(?<!\w)-)" if wanted[0].isdigit() else r"(?<![a-zA-Z])" * wanted[0].isalpha()
    )
    # A capital starts a new word: a label and its button often touch, as in "milkDelete".
    after = r"(?!\d|[.,]\d*[1-9])" if wanted[-1].isdigit() else r"(?![a-z])" * wanted[-1].isalpha()
    return bool(re.search(f"{before}(?i:{re.escape(wanted)}){after}", shown))


async def patiently() -> AsyncIterator[None]:
    """A page may take a moment to show what a step did."""
    for _ in range(LOOKS):
        yield
        await asyncio.sleep(PAUSE_SECONDS)


class Visitor:
    def __init__(self, page: Page) -> None:
        self.page = page
        # What alert() and confirm() said since the last action.
        self.dialogs: list[str] = []
        self.typed: list[str] = []
        page.set_default_timeout(ACTION_MILLISECONDS)

    async def take(self, step: dict[str, Any]) -> None:
        action, text, target = step["action"], step["text"], step["target"]
        if action in ("see", "not see"):
            return await self.look(text, target, present=action == "see")
        if action == "count":
            return await self.count(target, int(step["number"]))
        self.dialogs.clear()
        if action == "type":
            field = (await self.find(target, FIELDS)).first
            # Dates and the like cannot be typed key by key in their standard form.
            typed = await field.get_attribute("type") not in (
                "date",
                "time",
                "datetime-local",
                "range",
                "color",
            )
            await field.fill("" if typed else text)
            await self.page.keyboard.type(text if typed else "")
            self.typed.append(await self.page.evaluate("document.activeElement.value ?? ''"))
        elif action == "click":
            await (await self.find(target, CONTROLS, step["within"], or_anything=True)).first.click()
        elif action in ("check", "uncheck"):
            box = (await self.find(target, BOXES, step["within"])).first
            # The page may draw its list anew, so the state is not read back.
            if await box.is_checked() != (action == "check"):
                await box.click()
        elif action == "select":
            await (await self.find(target, "select")).first.select_option(text)
        elif action == "press":
            await self.press(text, target)
        elif action == "reload":
            self.typed.clear()
            await self.page.reload()
        else:
            await asyncio.sleep(step["number"])
        return await self.settle()

    async def press(self, key: str, target: str) -> None:
        if target:
            await (await self.find(target, FIELDS)).first.focus()
        try:
            await self.page.keyboard.press(
                key.title() if key[1:] and (key.islower() or key.isupper()) else key
            )
        except Error:  # people also press buttons
            await (await self.find(key, CONTROLS)).first.click()

    async def settle(self) -> None:
        with suppress(Error):  # a form that is sent takes the page away
            await self.page.evaluate(SETTLED)
        await self.page.wait_for_load_state()

    async def text(self) -> str:
        return "\n".join([await self.page.evaluate(SHOWN, self.typed), *self.dialogs])

    async def look(self, wanted: str, target: str, *, present: bool) -> None:
        async for _ in patiently():
            if not target:
                shown = await self.text()
            elif place := await self.match(target, "*"):
                shown = await place.evaluate_all(CONTENT)
            elif not present and await self.exists(target):
                return  # an empty list has no size, and so is not visible
            else:
                shown = None
            if shown is not None and shows(shown, wanted) == present:
                return
        if shown is None:
            raise StepFailed(f'The page shows nothing called "{target}".')
        raise StepFailed(f'{target or "The page"} shows: "{" ".join(shown.split())[:200]}"')

    async def exists(self, selector: str) -> bool:
        with suppress(Error):
            return await self.page.locator(f"css={selector}").count() > 0
        return False

    async def count(self, target: str, wanted: int) -> None:
        async for _ in patiently():
            matches = await self.match(target, "*")
            found = await matches.count() if matches else 0
            if found == wanted:
                return
        raise StepFailed(f"The page shows {found} of them.")

    async def find(self, name: str, kind: str, within: str = "", or_anything: bool = False) -> Locator:
        async for _ in patiently():
            for wanted in (kind, "*") if or_anything else (kind,):
                if found := await self.match(name, wanted, within):
                    return found
        names = await self.page.locator(kind).filter(visible=True).evaluate_all(NAMES)
        others = ", ".join(f'"{other[:30]}"' for other in list(dict.fromkeys(names))[:12])
        place = f' in "{within}"' if within else ""
        raise StepFailed(f'The page has no "{name}"{place} for this step. It has: {others or "none"}.')

    async def match(self, name: str, kind: str, within: str = "") -> Locator | None:
        """The visible elements of a kind that the best reading of `name` gives."""
        for way in self.readings(name, kind):
            found = way.and_(self.page.locator(kind)).filter(visible=True)
            with suppress(Error):  # not every name is a valid selector
                if await found.count():
                    return await self.nearest(found, within) if within else found
        # A checkbox is often known only by the text beside it.
        if kind == BOXES:
            return await self.nearest(self.page.locator(kind).filter(visible=True), within or name)
        return None

    def readings(self, name: str, kind: str) -> Iterator[Locator]:
        page = self.page
        if not name:
            yield page.locator(kind)
            return
        # As whole words first. Playwright's patterns are JavaScript's, where a slash must be escaped.
        words = re.escape(name).replace("/", r"\/")
        whole, part = (re.compile(p, re.IGNORECASE) for p in (rf"^\s*{words}\s*$", rf"(^|\W){words}(\W|$)"))
        quoted = name.replace("\\", "\\\\").replace('"', '\\"')
        for pattern in (whole, part):
            yield page.get_by_role("button", name=pattern)
            yield (
                page.get_by_label(pattern)
                .or_(page.get_by_placeholder(pattern))
                .or_(page.get_by_title(pattern))
            )
            if pattern is whole:
                yield page.locator(f'[id="{quoted}" i], [name="{quoted}" i]')
                if name != "*":
                    yield page.locator(f"css={name}")
            yield page.get_by_text(pattern) if kind == "*" else page.locator(kind).filter(has_text=pattern)

    async def nearest(self, found: Locator, within: str) -> Locator | None:
        """The one that shares the smallest part of the page with what `within` names."""
        # A row's text often runs into its button's, as in "milkDelete".
        anchor = await self.match(within, "*") or self.page.get_by_text(within).filter(visible=True)
        if not await anchor.count():
            return None
        index = await found.evaluate_all(
            """(found, anchor) => {
                for (let part = anchor; part; part = part.parentElement) {
                    const inside = found.filter(element => part.contains(element));
                    if (inside.length === 1 || (inside.length && part === anchor))
                        return found.indexOf(inside[0]);
                    if (inside.length || part.matches("li, tr")) break;
                }
                return -1;
            }""",
            await anchor.first.element_handle(),
        )
        return found.nth(index) if index >= 0 else None
