"""Functions, methods and other definitions, each of which takes the place of its namesake."""

import re
from collections import defaultdict
from collections.abc import Sequence

from services.manager.builds.edits.form import Refused, Target
from services.manager.builds.edits.lines import indent, joined, shifted
from services.manager.builds.edits.source import Source, declared, lacking
from services.manager.builds.repository.outline import Definition, excerpt, parses, structure

_ADVICE = "Make this change with SEARCH/REPLACE, or write the whole file."


def edit(target: Target, code: str) -> str | None:
    found = excerpt(target.path, code)
    if not found or not found.top:
        return None
    merge = _Merge(target, Source(target.text, structure(target.path, target.text)), Source(code, found))
    if merge.is_shown_lines():
        return None
    text = merge.result()
    lost = lacking(merge.old.top, structure(target.path, text).top)
    breaks = not parses(target.path, text) and parses(target.path, target.text)
    if breaks or not all(target.removable(one.name) for one in lost):
        raise Refused(f"The block does not fit into {target.path}. {_ADVICE}")
    return text


def _words(text: str) -> set[str]:
    return set(re.findall(r"[\w./@-]+|\*", text))


def _signature(source: Source, one: Definition) -> list[str]:
    return source.between(one.header, max(one.header, (one.docstring or one.body) - 1))


def _squeezed(source: Source, one: Definition) -> str:
    return "".join(joined(_signature(source, one)).split())


class _Merge:
    def __init__(self, target: Target, old: Source, new: Source) -> None:
        self.target, self.old, self.new = target, old, new
        self.known = {line.strip() for line in old.lines}
        self.named: dict[str, list[Definition]] = defaultdict(list)
        for one in old.structure.definitions:
            self.named[one.name].append(one)
        # Each puts lines in the place of a slice of the old ones.
        self.splices: list[tuple[int, int, list[str]]] = []
        self.taken: set[int] = set()
        self.omitted: list[Definition] = []

    def is_shown_lines(self) -> bool:
        """Lines from the middle of a file can look like definitions too."""
        if not self.target.shown:
            return False
        first, last = self.target.shown
        callables = [one for one in self.new.top if one.kind != "data"]
        for one in declared(callables):
            for old in self.named[one.name] if one.kind == "function" else ():
                if self.target.shows(old.start, old.end) and old.header < first:
                    return False
                if first <= old.header <= last < old.end:
                    return self.old.lines[old.end - 1].strip() != self.new.lines[one.end - 1].strip()
        inside = [one for one in self.old.structure.definitions if first <= one.header and one.end <= last]
        has_more = not callables or bool(self.new.statements)
        return has_more and bool(self.old.loose(first, last, inside))

    def result(self) -> str:
        top, statements = self.new.top, self.new.statements
        last = max((one.end for one in top if one.kind != "data"), default=len(self.new.lines))
        self.refuse_unknown([n for n in statements if n <= last])
        if any(n > last and self.new.lines[n - 1].strip() not in self.known for n in statements):
            lost = lacking(self.old.top, top)
            if len(top) > 1 and self.old.statements and {one.kind for one in lost} == {"data"}:
                names = ", ".join(one.name for one in lost[:8])
                raise Refused(f"{self.target.path} would lose {names}. Keep that, or use SEARCH/REPLACE.")
            # What follows the last function shows how to use it.
            top = [one for one in top if one.start <= last]
        self.merge_imports()
        self.merge(top, None)
        omitted = [
            one for one in self.omitted if not self.target.shown or self.target.shows(one.start, one.end)
        ]
        if all(self.target.removable(one.name) for one in omitted):
            for one in omitted:
                start = self.old.lead(one) - 1
                while start and not self.old.lines[start - 1].strip():
                    start -= 1
                self.splices.append((start, one.end, []))
        lines, done = list[str](), 0
        for start, stop, new in sorted(self.splices, key=lambda splice: splice[:2]):
            lines += self.old.lines[done:start] + new
            done = max(done, stop)
        return joined(lines + self.old.lines[done:])

    def refuse_unknown(self, numbers: list[int]) -> None:
        for line in (self.new.lines[n - 1].strip() for n in numbers):
            if line not in self.known:
                raise Refused(f"It is not clear where `{line[:80]}` goes in {self.target.path}. {_ADVICE}")

    def merge_imports(self) -> None:
        spans = self.old.structure.imports
        first = min([self.old.lead(one) for one in self.old.top[:1]] + self.old.statements[:1], default=1)
        opening = [end for _, end in spans if end < first] or [
            n for n in self.old.structure.comments if n < first
        ]
        place = max(opening, default=0)
        old = [(span, text, _words(text)) for span, text in zip(spans, self.old.imports, strict=True)]
        for text in dict.fromkeys(self.new.imports):
            words, lines = _words(text), text.strip().split("\n")
            kin = [one for one in old if one[1].split()[0] == text.split()[0] and "as" not in one[2] ^ words]
            if any(words <= theirs for _, _, theirs in kin):
                continue
            if span := next((span for span, _, theirs in kin if theirs < words), None):
                self.splices.append((span[0] - 1, span[1], lines))
            else:
                # Importing a name twice is an error in most languages.
                had = {
                    line
                    for _, other, _ in kin
                    if other.startswith(lines[0])
                    for line in other.split("\n")[1:-1]
                }
                self.splices.append((place, place, [line for line in lines if line not in had]))

    def merge(self, block: Sequence[Definition], owner: Definition | None) -> None:
        # Those with the same signature choose first, so that a new overload does not take an old one's place.
        found = {id(one): self.namesake(one, owner, exact=True) for one in block}
        pairs = [(one, found[id(one)] or self.namesake(one, owner, exact=False)) for one in block]
        siblings = owner.children if owner else self.old.top
        own = {id(one) for one in siblings}
        if owner or self.target.shown or all(id(old) in own for _, old in pairs if old):
            holders = {old.qualified.partition(".")[0] for _, old in pairs if old and id(old) not in own}
            self.omitted += [one for one in siblings if id(one) not in self.taken and one.name not in holders]
        first, previous = next((old for _, old in pairs if old), None), None
        for one, old in pairs:
            if old:
                self.replace(old, one)
                previous = old
            elif (anchor := previous or first) and (owner or self.is_member(one) == (id(anchor) not in own)):
                self.add(one, anchor, before=not previous)
            else:
                self.append(one, owner)

    def is_member(self, one: Definition) -> bool:
        return one.is_member or bool(indent(self.new.lines[one.header - 1]))

    def namesake(self, one: Definition, owner: Definition | None, *, exact: bool) -> Definition | None:
        found = [old for old in self.named[one.name] if id(old) not in self.taken]
        if owner:
            found = [old for old in found if old.qualified == f"{owner.qualified}.{one.name}"]
            found = [old for old in found if owner.start <= old.start <= owner.end]
        else:
            found = [old for old in found if f".{old.qualified}".endswith(f".{one.qualified}")]
        shown = [old for old in found if self.target.shows(old.start, old.end)]
        if not owner and not shown:
            top = [old for old in found if old.qualified == one.qualified]
            if self.is_member(one):
                found = [old for old in found if old.qualified != one.qualified] or top
            else:
                found = top or [old for old in found if not old.is_member and old.kind == one.kind != "data"]
        same = [old for old in found if _squeezed(self.old, old) == _squeezed(self.new, one)]
        if len(same) > 1:
            decorators = _words(joined(self.new.between(one.start, one.header - 1)))
            same = [
                old
                for old in same
                if _words(joined(self.old.between(old.start, old.header - 1))) == decorators
            ]
        # The same signature tells overloads apart, but not the methods of two classes.
        overloads = len({old.qualified for old in found}) == 1
        found = same if overloads and len(same) == 1 else shown or found
        if len(found) > 1:
            found = [old for old in found if self.target.shown and old.start == self.target.shown[0]] or found
        if exact and (len(found) != 1 or found[0] not in same):
            return None
        if len(found) > 1:
            places = ", ".join(f"{old.qualified} at line {old.header}" for old in found[:5])
            raise Refused(f"{self.target.path} has more than one {one.name}: {places}. {_ADVICE}")
        self.taken.update(map(id, found))
        return found[0] if found else None

    def moved(self, one: Definition, beside: Definition, first: int, last: int) -> list[str]:
        """Lines of `one`, indented as `beside` is. White space in a string is part of its value."""
        lines, real = self.new.between(first, last), set(self.old.between(beside.start, beside.end))
        levels = indent(self.new.lines[one.header - 1]), indent(self.old.lines[beside.header - 1])
        return [
            line if n in self.new.structure.strings and line in real and moved not in real else moved
            for n, (line, moved) in enumerate(zip(lines, shifted(lines, *levels), strict=True), first)
        ]

    def replace(self, old: Definition, one: Definition) -> None:
        if (lead := self.new.lead(one)) < one.start:
            self.splices.append(
                (self.old.lead(old) - 1, old.start - 1, self.moved(one, old, lead, one.start - 1))
            )
        if one.start < one.header:
            self.splices.append(
                (old.start - 1, old.header - 1, self.moved(one, old, one.start, one.header - 1))
            )
        names = {child.name for child in one.children}
        if one.kind != "function" and any(child.name not in names for child in old.children):
            self.merge_members(old, one)
            return
        lines = self.moved(one, old, one.header, one.end)
        ours, theirs = _words(joined(self.old.between(old.header, old.end))), _words(joined(lines))
        # A list of exports that only leaves out what the block leaves out was shortened, not changed.
        if one.kind == "data" and theirs < ours:
            kept = {other.name for other in self.omitted if not self.target.removable(other.name)}
            if ours - theirs <= kept:
                return
        if old.docstring > old.header and not one.docstring and one.body > one.header:
            docstring = self.old.between(old.docstring, old.body - 1)
            lines[one.body - one.header : one.body - one.header] = docstring
        if export := re.match(r"\s*+(export (?:default )?)", self.old.lines[old.header - 1]):
            lines[0] = re.sub(r"^(\s*+)(?!export )", rf"\1{export[1]}", lines[0])
        if self.old.lines[old.end - 1].endswith(",") and lines[-1].endswith("}"):
            lines[-1] += ","
        self.splices.append((old.header - 1, old.end, lines))

    def merge_members(self, old: Definition, one: Definition) -> None:
        ours, theirs = _signature(self.old, old), _signature(self.new, one)
        # A header that only says less was shortened, not changed.
        if not _words(joined(theirs)) <= _words(joined(ours)):
            moved = self.moved(one, old, one.header, one.header + len(theirs) - 1)
            self.splices.append((old.header - 1, old.header + len(ours) - 1, moved))
        if one.docstring:
            start = old.docstring or old.body
            self.splices.append((start - 1, old.body - 1, self.moved(one, old, one.docstring, one.body - 1)))
        self.refuse_unknown(self.new.loose(one.body, one.end, one.children))
        self.merge(one.children, old)

    def append(self, one: Definition, owner: Definition | None) -> None:
        if not owner and self.is_member(one):
            classes = [old for old in self.old.top if old.kind == "class" and old.children]
            classes = [old for old in classes if self.target.shows(old.start, old.end)] or classes
            if len(classes) > 1 or (one.is_member and not classes):
                raise Refused(
                    f"Write {one.name} inside its class, so that its place in {self.target.path} is clear."
                )
            owner = classes[0] if classes else None
        siblings = owner.children if owner else self.old.top
        if not siblings:
            place = self.old.statements[0] - 1 if self.old.statements else len(self.old.lines)
            self.splices.append((place, place, [*self.new.between(self.new.lead(one), one.end), ""]))
            return
        # Above the code that runs the program, which may need it.
        outermost = min(len(indent(self.old.lines[old.header - 1])) for old in siblings)
        siblings = [old for old in siblings if len(indent(self.old.lines[old.header - 1])) == outermost]
        alike = [old for old in siblings if (old.kind == "data") == (one.kind == "data")]
        self.add(one, alike[-1] if alike else siblings[0], before=not alike and one.kind == "data")

    def add(self, one: Definition, beside: Definition, *, before: bool) -> None:
        lines, lead = self.moved(one, beside, self.new.lead(one), one.end), self.old.lead(beside)
        around = (
            self.old.between(max(lead - 2, 1), lead - 1),
            self.old.between(beside.end + 1, beside.end + 2),
        )
        is_wide = ["", ""] in around and not indent(lines[0])
        gap = [] if one.kind == beside.kind == "data" else [""] * (1 + is_wide)
        place = lead - 1 if before else beside.end
        self.splices.append((place, place, lines + gap if before else gap + lines))
