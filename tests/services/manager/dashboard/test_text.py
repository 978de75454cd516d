"""Whatever a model or a person writes is shown, and does nothing. The `page` fixture fails on any fetch."""

import pytest
from playwright.async_api import expect

from tests.crew import RUDE

pytestmark = pytest.mark.asyncio(loop_scope="session")
ACTIVE = "main :is(img, script, iframe, style, form, object, video, meta, link, [onerror], [onclick])"
RENDER_MANY = """async (pieces) => {
    const { html, render } = await import("/dashboard/core/preact.js");
    const { Markdown } = await import("/dashboard/ui/markdown.js");
    let seed = 1;
    const piece = () => pieces[(seed = (seed * 48271) % 2147483647) % pieces.length];
    const texts = Array.from({ length: 300 }, () => Array.from({ length: 14 }, piece).join(""));
    texts.push("> ".repeat(5000), "[".repeat(5000));
    const holder = document.querySelector("main").appendChild(document.createElement("section"));
    render(texts.map((text) => html`<${Markdown} text=${text} />`), holder);
    return holder.children.length;
}"""


def markup(address):
    return [
        "<script>document.title = 'ran'</script>",
        f"""<img src="{address}/one.png" onerror="document.title = 'ran'">""",
        f"![a picture]({address}/two.png)",
        "[press here](javascript:document.title='ran')",
        f'<iframe src="{address}/three"></iframe> <style>main {{ display: none }}</style>',
        "[settings](/agents/agent-qwen/warning)",
    ]


async def test_markup_is_shown_as_written_wherever_a_text_appears(crew, page):
    lines = markup(crew.ollama.url)
    text = "\n\n".join(lines)
    crew.ollama.say(f"{text}\n\n[the manual]({crew.ollama.url}/manual)\n\n```html\n{text}\n```")
    reply = (await crew.send(text, threadId="t", metadata={"model": {"type": "img"}})).json()["agentResponse"]
    await crew.send(f"{text} {RUDE}")

    await page.visit("/conversations/t?q=picture")
    await expect(page.locator(".hljs-tag").first).to_be_visible()
    for message in await page.get_by_role("article").all():
        assert "\n\n".join(await message.locator(".prose p, p.plain").all_text_contents()).startswith(text)
    await expect(page.locator('.markdown a:not([href^="http"])')).to_have_count(0)
    await expect(page.get_by_role("link", name="the manual")).to_have_attribute("rel", "noopener noreferrer")
    await expect(page.locator(ACTIVE)).to_have_count(0)

    for place, part in {
        "/team": ".latest",
        "/conversations/t?tab=flow": ".flow",
        f"/conversations/t?message={reply['id']}": ".prompt",
    }.items():
        await page.visit(place)
        await expect(page.locator(part)).to_contain_text(lines[0])
        await expect(page.locator(ACTIVE)).to_have_count(0)
    await page.visit("/moderation")
    await page.get_by_role("button", name="Show the text").click()
    await expect(page.get_by_role("article")).to_contain_text(lines[1])
    await expect(page.locator(ACTIVE)).to_have_count(0)
    await expect(page).to_have_title("Moderation · Homecrew")


async def test_no_mix_of_markdown_and_markup_makes_anything_active(crew, page):
    signs = [
        "\n",
        "\n\n",
        "`",
        "```",
        "**",
        "_",
        "> ",
        "- [ ] ",
        "|a|b|\n|-|-|\n",
        "[",
        "](",
        ")",
        "<",
        ">",
        '"',
        "&#",
    ]
    await page.visit("/nowhere")
    await expect(page.get_by_text("There is no such page")).to_be_visible()
    assert await page.evaluate(RENDER_MANY, [*signs, *markup(crew.ollama.url), "!", "\\", "[a]: "]) == 302
    await expect(page.locator(ACTIVE)).to_have_count(0)
    await expect(page.locator('.markdown a:not([href^="http"])')).to_have_count(0)


async def test_code_without_a_fence_keeps_every_character(crew, page):
    code = "class Area:\n    def __init__(self, a, b):\n        self.size = a*b*2\n\n    unit = 'm'"
    crew.ollama.say(f"Put this in __init__.py:\n\n{code}\n\nThat is **all**.")
    await crew.send(threadId="t")
    await page.visit("/conversations/t")
    await expect(page.locator(".prose")).to_have_text(["Put this in __init__.py:", "That is all."])
    assert await page.locator(".code code").text_content() == code
