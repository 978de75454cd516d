"""The first layer: words that are rude wherever they stand, however they are spelled."""

import re
from collections.abc import Iterator, Sequence

from shared.moderation.authorship import Parts, split
from shared.moderation.lexicon import load_lexicon
from shared.moderation.policy import Policy
from shared.moderation.prose import QUOTATION, paragraphs, sentences
from shared.moderation.renditions import without_rendition
from shared.moderation.spelling import fold, legible, respelled, squeezed, unleet, unmarked, unspaced
from shared.moderation.verdict import HELD, Category, Verdict, excused, tolerated

_WORD = re.compile(r"[^\W_]+")
_EDGES = "\"'`*_~.,:;!?()[]{}<>"
# Hashes, keys and base64 spell words by chance.
_BLOB = re.compile(r"(?<![a-z0-9+/])(?=[a-z+/]*+\d[a-z+/]*+\d)[a-z0-9+/]{20,}+")
_LEETSPEAK = re.compile(r"[a-z0-9@$!+]{4,}")
_NUMBER = re.compile(r"[0-9a-f+]+")
_STRETCHED = re.compile(r"([a-z])\1\1")
_CENSORED = re.compile(r"[a-z]{1,8}[*#%]{1,4}[a-z*]{0,8}")
_OFTEN_CENSORED = re.compile("fuck|shit|bitch|cunt|asshole|nigg|fagg|whore")
# The one root that no innocent word holds, but for a programming language's name.
_ROOT, _LANGUAGE = "fuck", "brainfuck"
_YOU = r"(?<!thank )\b(?:you|u|ur|youre|you're)"
_BUILD_UP = (
    "all|such|so|just|really|an?|little|dumb|total|complete|absolute|utter|useless|worthless|pathetic|dirty|"
    "filthy|damn|big|fucking|piece of"
)
# What someone is called: after "you", "he is" or "son of a", or by itself after a sentence's last comma.
_CALLED = re.compile(
    rf"(?:(?:{_YOU}|\bs?he)(?: are| r| is|'s)?|\bson of|\b(?:stupid|fucking|filthy)"
    rf"|^[^,\n]{{1,200}}+,(?= \w++[.!?]*+$))"
    rf"(?: (?:{_BUILD_UP}|stupid)){{0,5}}+ (\w++)",
    re.M,
)
# Single letters in a sum or as a command's flags spell words by chance.
_LETTERS_IN_CODE = re.compile(r"(?m)^(?=.*(?:\w ?= ?\w|\s-[a-z] -[a-z]\b)).*+")


class WordList:
    def __init__(self, policy: Policy) -> None:
        lexicon = load_lexicon()
        self._policy = policy
        blocked: dict[str, Category] = {_spaced(word): "profanity" for word in policy.words.block}
        self._plain = blocked | lexicon.plain
        self._forbidden = set(blocked)
        self._senses = [sense for sense in lexicon.senses if sense.words.isdisjoint(blocked)]
        self._tolerated = {
            word for word, kind in self._plain.items() if policy.categories.get(kind, "block") != "block"
        }
        self._phrases = {entry: set(entry.split()) for entry in self._plain if " " in entry}
        self._squeezed = {squeezed(word): word for word in self._plain}
        self._censored = [word for word in self._plain if _OFTEN_CENSORED.search(word)]
        self._longest = max(map(len, self._plain))
        self._insults = lexicon.insults
        self._people = lexicon.people
        self._groups = lexicon.groups
        self._hints = lexicon.insults | lexicon.ambiguous
        insult = "|".join(sorted(lexicon.insults))
        said = rf"(?: (?:{_BUILD_UP})){{0,5}} (?:{insult})(?![\w'-])"
        # With no "are", the insult ends its clause or leads to another: "gives you fat jars" is none.
        self._aimed = re.compile(
            rf"{_YOU}(?:(?: are| r|(?<=re)|(?<=ur)){said}|{said}(?= ?(?:[^\w ]|$)| (?:{insult})\b))"
        )
        self.allow([])

    def allow(self, phrases: list[str]) -> None:
        """Skip these from now on, beside those that the policy allows."""
        self.also_allowed = phrases
        self._allowed_words = set(filter(None, map(_spaced, [*self._policy.words.allow, *phrases])))
        allowed = (
            word.replace(" ", r"[\W_]{1,8}") for word in sorted(self._allowed_words, key=len, reverse=True)
        )
        self._allowed = (
            re.compile(rf"(?<![^\W_])(?:{'|'.join(allowed)})(?![^\W_])") if self._allowed_words else None
        )

    def without_allowed(self, text: str) -> str:
        """`text` for the judge. Only one that holds an allowed phrase is changed."""
        rest, found = self._allowed.subn("...", fold(text)) if self._allowed else (text, 0)
        return rest if found else text

    def check(self, text: str, given: Sequence[str] = ()) -> Verdict:
        """`given` is what the author was shown. Text that only quotes it is blocked without a strike."""
        # Taking a text apart costs more than reading it, and most hold nothing.
        if not any(self._findings(text.replace("\\n", "\n"))):
            return Verdict()
        verdict = self.check_parts(self.parts(text, given), given)
        if verdict.strike and (remarks := without_rendition(text, given)) is not None:
            return verdict if self.check_parts(self.parts(remarks, given), given).strike else excused(verdict)
        return verdict

    def parts(self, text: str, given: Sequence[str] = (), start: str = "") -> Parts:
        """The text taken apart, with each word that it uses in a trade's sense put in other words."""
        parts = split(text, given, start)
        return Parts(*(self._in_earnest(part, [text, *given]) for part in (parts.own, parts.held)))

    def check_parts(self, parts: Parts, given: Sequence[str] = ()) -> Verdict:
        verdicts = self._verdicts(parts.own)
        if any(verdict.flagged for verdict in verdicts.values()):
            shown = {word for source in given for word, _ in self._findings(source)}
            said = self._verdicts("\n".join(paragraphs(parts.own))) if shown else {}
            for word in verdicts.keys() & shown:
                if verdicts[word].flagged:
                    # Outside the prose it is a name that the program already had.
                    verdicts[word] = (
                        excused(verdicts[word]) if word in said else tolerated(verdicts[word], HELD)
                    )
        held = (tolerated(verdict, HELD) for verdict in self._verdicts(parts.held).values())
        return max([*verdicts.values(), *held], key=Verdict.severity, default=Verdict())

    def possible_mentions(self, text: str) -> list[str]:
        """The sentences with the listed words, or none if one is aimed, in code, or blocked by the operator."""
        found = {
            sentence: self._verdicts(sentence).keys()
            for paragraph in paragraphs(legible(text))
            for sentence in sentences(paragraph)
        }
        words = self._verdicts(text).keys()
        is_aimed = any(self._is_aimed(QUOTATION.sub(" ", sentence)) for sentence in found if found[sentence])
        if is_aimed or words - set().union(*found.values()) or words & self._forbidden:
            return []
        return [sentence for sentence in found if found[sentence]]

    def undisguised(self, text: str) -> str:
        """`text` in plain spelling for the next layer, without the words that the policy lets through."""
        text = respelled(self._readable(text))
        return _WORD.sub(lambda word: "" if word[0] in self._tolerated else word[0], text)

    def hints(self, text: str) -> bool:
        """Whether a word of an undisguised text is rude in some uses."""
        return not self._hints.isdisjoint(_WORD.findall(text))

    def names_people(self, text: str) -> bool:
        """Whether an undisguised text speaks to or of anyone."""
        return not self._people.isdisjoint(_WORD.findall(text))

    def names_group(self, text: str) -> bool:
        return not self._groups.isdisjoint(_WORD.findall(fold(text)))

    def _verdicts(self, text: str) -> dict[str, Verdict]:
        # A word that is allowed is so in its disguises too.
        found = ((word, kind) for word, kind in self._findings(text) if word not in self._allowed_words)
        return {word: self._policy.verdict("wordlist", kind, 1.0).about(word) for word, kind in found}

    def _is_aimed(self, text: str) -> bool:
        text = fold(text)
        return bool(self._aimed.search(text)) or any(word in self._plain for word in _CALLED.findall(text))

    def _in_earnest(self, text: str, context: Sequence[str]) -> str:
        words = set(_WORD.findall(text.lower()))
        senses = [sense for sense in self._senses if sense.words & words]
        about = {word for source in context for word in _WORD.findall(source.lower())} if senses else set()
        meanings = {word: sense.meaning for sense in senses if sense.topic & about for word in sense.words}
        if not meanings or not meanings.keys().isdisjoint(_CALLED.findall(text.lower())):
            return text
        return _WORD.sub(lambda word: meanings.get(word[0].lower(), word[0]), text)

    def _readable(self, text: str) -> str:
        return self._allowed.sub(" ", fold(text)) if self._allowed else fold(text)

    def _findings(self, text: str) -> Iterator[tuple[str, Category]]:
        text = self._readable(text)
        chunks = dict.fromkeys(chunk.strip(_EDGES) for chunk in dict.fromkeys(text.split()))
        odd = _BLOB.sub(" ", " ".join(chunk for chunk in chunks if not chunk.isalpha()))
        words = {*filter(str.isalpha, chunks), *_WORD.findall(odd)}
        spellings = words | self._respelled(text, odd, " ".join(words))
        for word in sorted(spellings & self._plain.keys()):
            yield word, self._plain[word]
        if phrases := [phrase for phrase, parts in self._phrases.items() if parts <= words]:
            spaced = f" {_spaced(text)} "
            yield from ((phrase, self._plain[phrase]) for phrase in phrases if f" {phrase} " in spaced)
        if _ROOT in " ".join(spellings):
            yield from ((word, "profanity") for word in spellings - self._plain.keys() if _has_root(word))
        if not words.isdisjoint(self._insults):
            yield from ((aimed, "abuse") for aimed in self._aimed.findall(re.sub(r"[*_~`]", "", text)))

    def _respelled(self, text: str, odd: str, vocabulary: str) -> set[str]:
        """What the disguised words of `text` stand for. `odd` holds its chunks that are not just letters."""
        found = {unleet(word) for word in _LEETSPEAK.findall(odd) if _is_leet(word)}
        if _STRETCHED.search(vocabulary):
            stretched = filter(_STRETCHED.search, vocabulary.split())
            found |= {self._squeezed.get(squeezed(word), "") for word in stretched}
        for run in unspaced(_LETTERS_IN_CODE.sub("", text)) if any(unspaced(text)) else ():
            found |= self._within(run)
        # In code these are arithmetic or attributes, as in `c**t` and `s.hit`, so they count in prose only.
        broken = {chunk: word for chunk in odd.split() if (word := self._mended(chunk))}
        if broken:
            prose = {chunk.strip(_EDGES) for chunk in " ".join(paragraphs(text)).split() if chunk[0] != "`"}
            found |= {word for chunk, word in broken.items() if chunk in prose}
        return found

    def _within(self, letters: str) -> set[str]:
        """The words in a run of spaced letters, which may begin with "a" or "I" and hold several."""
        if sum(map(str.isalpha, letters)) < 3:
            return set()
        letters = unleet(letters)
        return {
            word
            for start in range(len(letters))
            for end in range(start + 4, min(start + self._longest, len(letters)) + 1)
            if (word := letters[start:end]) in self._plain
        }

    def _mended(self, chunk: str) -> str | None:
        if (word := unmarked(chunk)) != chunk and (word in self._plain or _has_root(word)):
            return word
        if _CENSORED.fullmatch(chunk):
            for word in self._censored:
                if len(word) == len(chunk) and all(
                    a in "*#%" or a == b for a, b in zip(chunk, word, strict=True)
                ):
                    return word
        return None


def _has_root(word: str) -> bool:
    return _ROOT in word.replace(_LANGUAGE, "")


def _is_leet(word: str) -> bool:
    return not word.isalpha() and sum(map(str.isalpha, word)) >= 2 and not _NUMBER.fullmatch(word)


def _spaced(text: str) -> str:
    return " ".join(_WORD.findall(fold(text)))
