"""Masking private keys and access tokens. Placeholders and ordinary code stay as they are."""

import re

MASK = "[secret masked]"

# A key's body is base64, on real lines or on the escaped ones of a JSON string. Its end may be cut off.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?>(?:[\s\"',>]|\\[nr]|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,100}+){0,200})"
    r"(?P<secret>[A-Za-z0-9+/]{20}[A-Za-z0-9+/=]*+"
    r"(?>(?:(?>(?:[\s\"',>]|\\[nr]){1,80})"
    r"(?:[A-Za-z0-9+/=]{20,}+|[A-Za-z0-9+/=]++(?=(?>(?:[\s\"',>]|\\[nr]){1,80})(?:=\S{4}\s++)?-----END)))*))"
)
# Tokens that their issuer marks with a prefix.
_TOKEN = re.compile(
    r"""(?x)(?<![\w-])(?:
      (?:gh[pousr]_|github_pat_|glpat-|hf_|npm_|pypi-|dop_v1_|shpat_|gsk_|whsec_|[sr]k_(?:live|test)_
        |sk-|xox[abeprs]-|xapp-|AIza|GOCSPX-|ya29\.|dckr_pat_|AGE-SECRET-KEY-)(?P<body>[\w-]{20,}+)
    | (?:AKIA|ASIA)(?P<aws>[A-Z0-9]{16})\b
    | (?:SG\.[\w-]{16,}+|eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+)\.(?P<signature>[\w-]{16,}+)
    )""",
    re.ASCII,
)
# Secrets known only by where they stand.
_NAMED = re.compile(
    r"""(?xi)(?:
      (?:secret|token|passw(?:or)?d|(?:api|access|secret|private)[_-]?key)["']?\ {0,3}[:=]\ {0,3}["']?
    | \b(?:bearer|authorization:\ (?:basic|token))\ | hooks\.slack\.com/services/
    )(?P<secret>[a-z0-9+/_.~-]{20,}+=*+)(?![(\[])"""
)
_IN_URL = re.compile(r"://[^\s:/@]{0,100}+:(?P<secret>[^\s/@${}<>]{10,200}+)@")
_PLACEHOLDER = re.compile(r"(?i)example|your[_-]|placeholder|changeme|redacted|[_-]here\b|x{6}|0{8}")
_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+")


def mask(text: str) -> str:
    text = _PRIVATE_KEY.sub(_mask_key, text)
    text = _TOKEN.sub(_mask_token, text)
    return _IN_URL.sub(_mask_named, _NAMED.sub(_mask_named, text))


def _without_secret(found: re.Match[str]) -> str:
    start, end = found.span("secret")
    return found.string[found.start() : start] + MASK + found.string[end : found.end()]


def _mask_key(found: re.Match[str]) -> str:
    return _without_secret(found) if len(set(found["secret"])) > 8 else found[0]


def _mask_token(found: re.Match[str]) -> str:
    body = found["body"] or found["aws"] or found["signature"]
    is_name = re.fullmatch(r"[a-z]++\d{0,3}+(?>(?:[_-][a-z]++\d{0,3}+)*)", body)
    return found[0] if is_name or len(set(body)) < 6 or _PLACEHOLDER.search(body) else MASK


def _mask_named(found: re.Match[str]) -> str:
    """A name or a path is made of words. A secret keeps changing between letters, capitals and digits."""
    secret = found["secret"]
    is_random = len(_PART.findall(secret)) * 3.6 > len(secret) and re.search(r"\d|[a-z][A-Z]", secret)
    return _without_secret(found) if is_random and not _PLACEHOLDER.search(secret) else found[0]
