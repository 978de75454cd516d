"""The candidates that need no model, the likeliest first."""

import re
from collections.abc import Iterator
from dataclasses import replace

from services.manager.builds.evidence.suite import failing_lines
from services.manager.builds.repository.mutations import statements
from services.manager.builds.repository.mutations.excerpt import Excerpt
from services.manager.builds.repository.mutations.expressions import changed_expressions
from services.manager.builds.repository.mutations.splice import Splice
from services.manager.builds.repository.mutations.statements import Expectation, Facts
from services.manager.builds.repository.mutations.tables import added_entries
from services.manager.builds.repository.words import literals, spoken_words
from services.manager.builds.strategies.locating.place import Place
from services.manager.builds.strategies.search.lead import Lead

# By the number of near misses that the lead lies from the start. Two blind changes together are seldom right.
PLACES, LEAST_WEIGHT = (10, 2, 1), (0.1, 0.45, 0.6)
MOST_WORDS = 4
_ERROR = re.compile(r"\b[A-Z]\w*(?:Error|Exception)\b")


def mutants(lead: Lead) -> list[Splice]:
    found: dict[Splice, float] = {}
    for place in (part for one in lead.places[: PLACES[lead.depth]] for part in lead.parts(one)):
        code = lead.excerpt(place)
        shares = lead.line_shares(place, code)
        for splice in _changes(lead, place, code):
            # What is put after a statement depends on that one, which may be the last to run.
            near = range(splice.start - (splice.start == splice.stop), max(splice.stop, splice.start + 1))
            share = max((shares.get(number, 0) for number in near), default=0)
            weight = splice.weight * share**0.5 * lead.share(place)
            found[splice] = max(found.get(splice, 0), weight)
        found |= {splice: splice.weight for splice in _guards(lead, place, code)}
    kept = (
        replace(one, weight=weight) for one, weight in found.items() if weight >= LEAST_WEIGHT[lead.depth]
    )
    return sorted(kept, key=lambda one: -one.weight)


def facts_at(lead: Lead, path: str) -> Facts:
    return {line: facts for (file, line), facts in lead.spectrum.first.facts.items() if file == path}


def expectation(lead: Lead) -> Expectation:
    """The error that the failing statement names, if the test does not get it."""
    case = lead.failing[0]
    statement = failing_lines(case, lead.tree)
    expected = re.search(
        rf"(?i:raises\w*)\(\s*({_ERROR.pattern})(?:,\s*(?:match=)?r?(['\"])(.+?)\2)?", statement
    )
    if not expected:
        return Expectation()
    return Expectation(expected[1], re.sub(r"^\^|\$$|\\(?=\W)", "", expected[3] or ""))


def _changes(lead: Lead, place: Place, code: Excerpt) -> Iterator[Splice]:
    case, facts = lead.failing[0], facts_at(lead, place.path)
    if place.definition and place.definition.kind == "data":
        # A word that another of the file's tables has is not the one that is missing.
        words = [
            word
            for word in spoken_words(lead.test)
            if not re.search(rf"(?i)['\"]{re.escape(word)}['\"]", code.text)
        ]
        words.sort(key=lambda word: word.lower() not in case.name.lower())
        yield from added_entries(code, words[:MOST_WORDS], literals(failing_lines(case, lead.tree)))
    yield from changed_expressions(code, _ERROR.findall(case.message)[-1:])
    if code.statements:
        yield from statements.changed_statements(
            code, re.findall(r"'(\w+)'", case.message.rpartition("\n")[2])
        )
        yield from statements.narrowed_conditions(code, facts)
        yield from statements.skipped_statements(code, facts)


def _guards(lead: Lead, place: Place, code: Excerpt) -> Iterator[Splice]:
    """A forgotten case is best met where the test enters the code, wherever it then does harm."""
    is_entry = bool(
        place.definition and f"{place.definition.name}(" in failing_lines(lead.failing[0], lead.tree)
    )
    expected, share = expectation(lead), 1 if is_entry else 0.9 * lead.share(place)
    for guard in statements.guards(code, facts_at(lead, place.path)):
        yield from statements.guarded(
            code, guard, expected, share * (0.55 if guard.before == code.statements[0] else 0.4)
        )
