"""Code chooses a line and begins a diff of it, and the model writes only the rest.

Asked for a whole function, a small model spends its time on copying it. A line that starts with a plus must differ
from the one above it, and takes a tenth as many tokens.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from services.manager.builds.edits.lines import indent, shifted
from services.manager.builds.job import Job
from services.manager.builds.repository.languages import GRAMMARS
from services.manager.builds.repository.mutations import statements
from services.manager.builds.repository.mutations.excerpt import Excerpt, line_of
from services.manager.builds.repository.mutations.expressions import conditions
from services.manager.builds.repository.mutations.splice import Splice
from services.manager.builds.strategies.locating.place import Place
from services.manager.builds.strategies.search.lead import Lead
from services.manager.builds.strategies.search.mechanical import expectation, facts_at
from services.manager.builds.strategies.search.showing import shown, window
from shared.models.chat import Turn, estimate_tokens

SAMPLES = 4
# With a server's usual cut-offs, the samples of a line are mostly the same.
TEMPERATURE, MIN_P = 1.0, 0.02
# What is left of a sketch's weight after each sample, and after a call that brought nothing new.
WEAR, STALE = 0.82, 0.4
LEVER = 2
NEW_LINES_TOKENS = 40
_END_OF_ADDED_LINES = ["\n ", "\n-", "\n@", "\n`", "\n\n"]
# The part of a line that is seldom what is wrong with it.
_LEAD_IN = re.compile(
    r"\s*(?:(?:\} )?(?:return|yield|if|elif|else if|while|for .+? in)\b|[^=(]+? [-+:*|]?=(?= ))"
)
_LAST_ARGUMENT = re.compile(r"(.*\w\(.*[^(,])(\);?)")


@dataclass(eq=False)
class Sketch:
    # The lines that go, and the start of what comes in their place.
    splice: Splice
    weight: float
    is_one_line: bool = False
    # The rest of the old line, which follows what the model writes.
    tail: str = ""
    calls: int = field(default=0, init=False)


def sketches(lead: Lead, place: Place) -> list[Sketch]:
    found, lines = list[Sketch](), window(lead, place)
    for part in lead.parts(place):
        code = lead.excerpt(part)
        shares = {
            number: share**2 * (LEVER if (place.path, number) in lead.levers else 1)
            for number, share in lead.line_shares(part, code).items()
            if number in lines and share
        }
        found += [*_replacements(code, shares), *_insertions(lead, code, shares)]
    return found


def _replacements(code: Excerpt, shares: dict[int, float]) -> Iterator[Sketch]:
    starts = {one.start: one for one in code.statements}
    for number in sorted({line_of(node) for node in code.nodes if node.is_named} & shares.keys()):
        line, weight, statement = code.line(number), shares[number], starts.get(number)
        if number == code.first < code.last or len(re.findall(r"\w", line)) < 5:
            continue
        lead_in, is_simple = _LEAD_IN.match(line), bool(statement and statement.end == number)
        if lead_in:
            yield Sketch(Splice(code.path, number, number + 1, (lead_in[0],)), weight, True)
        if call := _LAST_ARGUMENT.fullmatch(line):
            yield Sketch(Splice(code.path, number, number + 1, (f"{call[1]},",)), 0.3 * weight, True, call[2])
        whole = Splice(code.path, number, number + 1, (code.indent(number),))
        yield Sketch(whole, weight * (0.45 if lead_in else 0.8), not is_simple)
    for node in conditions(code):
        if (number := node.end_point[0] + 1) in shares and (grammar := GRAMMARS.get(code.language)):
            kept, tail = (
                part.decode(errors="replace")
                for part in (
                    code.line(number).encode()[: node.end_point[1]],
                    code.line(number).encode()[node.end_point[1] :],
                )
            )
            for word, weight in zip(grammar.logic.split(), (0.6, 0.4), strict=True):
                splice = Splice(code.path, number, number + 1, (f"{kept} {word}",))
                yield Sketch(splice, weight * shares[number], True, tail)


def _insertions(lead: Lead, code: Excerpt, shares: dict[int, float]) -> Iterator[Sketch]:
    shown_ones = [one for one in code.statements if one.start in shares]
    for one in shown_ones:
        weight = 1.1 if one == code.statements[0] else 0.5 * shares[one.start]
        yield Sketch(code.inserting(one.start, [f"{one.indent}if"], 1), weight)
        if one.end in shares and not re.match(
            r"\s*(?:return|raise|throw|break|continue)\b", code.line(one.start)
        ):
            yield Sketch(code.inserting(one.end + 1, [one.indent], 1), 0.35 * shares[one.start])
    for guard in statements.guards(code, facts_at(lead, code.path))[:3] if shown_ones else ():
        if (one := guard.before) in shown_ones:
            lines = [f"{one.indent}if {guard.condition}:", code.deeper(one.indent)]
            yield Sketch(code.inserting(one.start, lines, 1), 0.5 * shares[one.start])
    if not code.statements and len(shares) > 2:  # A table.
        last = max(shares) - (max(shares) == code.last)
        yield Sketch(code.inserting(last + 1, [code.indent(last)], 1), 1, True)


async def filled(job: Job, lead: Lead, place: Place, sketch: Sketch) -> list[Splice]:
    """What the model makes of it, in one call."""
    agent, splice, parts = job.crew.agent_for("generate"), sketch.splice, lead.parts(place)
    part = next((one for one in parts if one.start < splice.start <= one.end + 1), place)
    code = lead.excerpt(part)
    old = code.lines[splice.start - 1 : splice.stop - 1]
    above = next(
        (line for line in reversed(code.lines[place.start - 1 : splice.start - 1]) if re.search(r"\w", line)),
        "",
    )
    if (one := part.definition) and splice.start == one.body and one.docstring:
        above = code.line(one.docstring - 1)
    # The start ends where a token does: before a word's space.
    written = [*splice.lines[:-1], splice.lines[-1].removesuffix(" ").removesuffix("\t")]
    rows = [*(f"-{line}" for line in old), *(f"+{line}" for line in written)]
    start = "\n".join([place.path, "```diff", *[f" {above}"] * (not old), *rows])
    prompt = await job.prompt(
        agent,
        job.prompts.system.generate,
        *await shown(job, lead, place, is_brief=True),
        job.prompts.task("sketch"),
        max_tokens=estimate_tokens("".join(old).strip()) + (16 if sketch.is_one_line else NEW_LINES_TOKENS),
        is_brief=True,
    )
    prompt.turns.append(Turn(role="assistant", content=start))
    prompt.samples = min(SAMPLES, (await job.crew.facts(agent)).samples)
    prompt.temperature = min(1.3, TEMPERATURE + 0.05 * sketch.calls * prompt.samples)
    prompt.min_p = MIN_P
    prompt.stop = ["\n"] if sketch.is_one_line else list(_END_OF_ADDED_LINES)
    # A comment would explain the change to us, and not the code to its next reader.
    prompt.stop += [f"  {grammar.comment} "] if (grammar := GRAMMARS.get(code.language)) else []
    key = job.key(f"{place.path}/{splice.start}/{start[-60:]}/{sketch.calls}", lead.tree)
    first = await job.crew.ask(agent, key, "Fix what fails.", prompt)
    sketch.calls, sketch.weight = sketch.calls + 1, sketch.weight * WEAR**prompt.samples
    replies = [(written[-1] + reply.text, reply.cut_off) for reply in (first, *first.others)]
    return [one for text, is_cut in replies for one in _readings(lead, code, sketch, text, is_cut)]


def _readings(lead: Lead, code: Excerpt, sketch: Sketch, text: str, is_cut: bool) -> Iterator[Splice]:
    """A model often goes on after the fix, so each of its first few lines may be the last."""
    splice, (first, *rest) = sketch.splice, text.split("\n")
    if sketch.tail and not first.rstrip().endswith(sketch.tail.strip()):
        first += sketch.tail
    lines = [first, *(line[1:] for line in rest if line.startswith("+"))][: -1 if is_cut else None]
    lines = [
        line.rstrip() for line in shifted(lines, indent(first), indent(splice.lines[-1])) if line.strip()
    ]
    for length in range(1, len(lines) + 1):
        yield replace(splice, lines=(*splice.lines[:-1], *lines[:length]), weight=1 - length / 100)
    header = re.fullmatch(r"\s*if (.+):", lines[0]) if lines and splice.start == splice.stop else None
    before = next((one for one in code.statements if one.start == splice.start), None)
    if header and before:
        yield from statements.guarded(code, statements.Guard(before, header[1]), expectation(lead), 0.2)
        yield statements.wrapped(code, before, header[1], 0.2)
