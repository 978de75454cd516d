"""Undoing disguises: look-alike letters, invisible characters, markup, leetspeak and spacing."""

import html
import re
import unicodedata

# Cyrillic, Greek and small capitals that pass for Latin letters. Unicode's own decomposition covers the rest.
_LOOK_ALIKES = str.maketrans(
    "авсԁеёһніјкӏморԛгѕтѵԝхуυцпαβϲεηικνορτχγςμıɡøłđᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ",
    "abcdeehhijklmopqrstvwxyuunabcenikvoptxycuigoldabcdefghijklmnoprstuvwyz",
)
# Letters by Unicode's account, yet drawn as nothing.
_FILLERS = "\u115f\u1160\u3164\uffa0\u2800"
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010", "''\"\"-")
_WIDE_WORD = re.compile(r"(?<!\S)(?=[\x21-\x7e]*+[^\x00-\x7f\s])\S++")
_LATIN = re.compile("[A-Za-z\u0250-\u02af\u1d00-\u1d22]")
_ENTITY = re.compile(r"&#?\w{2,8};")
_INLINE_TAG = re.compile(r"</?(?:[bisu]|em|strong|span|wbr)>")
_LEET = str.maketrans("0134579@$!+", "oieastgasit")
# Three or more single characters, each set off from the next.
_SPACED = re.compile(r"(?<![\w'])[a-z0-9@$](?>(?:[ .\-_*/|~+]{1,3}+[a-z0-9@$](?![a-z0-9'])){2,})")
_LEET_WORD = re.compile(r"(?<![\w@$])(?=[a-z]*+[013457@$]{1,2}[a-z])[a-z013457@$]{4,14}+(?![\w@$])")
_INNER_MARKUP = re.compile(r"[*_~`.\-\\]")
_REPEAT = re.compile(r"(.)\1+")


def fold(text: str) -> str:
    return legible(text).lower()


def legible(text: str) -> str:
    """Text as a reader sees it, without accents. Words wholly in another script stay in it."""
    text = _INLINE_TAG.sub("", text)
    if "&" in text:
        text = _ENTITY.sub(lambda found: html.unescape(found[0]), text)
    return text if text.isascii() else _WIDE_WORD.sub(_fold_word, text)


def _fold_word(found: re.Match[str]) -> str:
    word = "".join(
        character
        for character in unicodedata.normalize("NFKD", found[0])
        if unicodedata.category(character) not in ("Mn", "Me", "Cf", "Cs") and character not in _FILLERS
    )
    word = unicodedata.normalize("NFC", word).translate(_TYPOGRAPHY)
    if word.isascii() or not _LATIN.search(word):
        return word
    return word.lower().translate(_LOOK_ALIKES)


def unleet(word: str) -> str:
    return word.translate(_LEET)


def unspaced(text: str) -> list[str]:
    """Each run of single letters, such as "w o r d" or "w.o.r.d", joined up."""
    return [_joined(run) for run in _SPACED.finditer(text)]


def respelled(text: str) -> str:
    """A best guess at the plain spelling of folded text, for a reader that tolerates a wrong one."""
    text = _SPACED.sub(_joined, text)
    text = _LEET_WORD.sub(lambda word: unleet(word[0]), text)
    return re.sub(r"([a-z])\1{2,}", r"\1\1", text)


def _joined(run: re.Match[str]) -> str:
    return re.sub(r"[^a-z0-9@$]", "", run[0])


def unmarked(chunk: str) -> str:
    """A word without the emphasis or punctuation inside it."""
    return _INNER_MARKUP.sub("", chunk)


def squeezed(word: str) -> str:
    """Every run of one letter, as that letter."""
    return _REPEAT.sub(r"\1", word)
