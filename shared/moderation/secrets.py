"""Masking private keys and access tokens. Placeholders and ordinary code stay as they are."""

import re
from urllib.parse import unquote

from shared.moderation.randomness import is_random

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
        |sk-|xox[abeprs]-|xapp-|AIza|GOCSPX-|ya29\.|dckr_pat_|AGE-SECRET-KEY-
        |shp(?:ss|ca|pa)_|do[or]_v1_|lin_api_|PMAK-|glsa_|glrt-|sq0(?:atp|csp)-|hv[sb]\.|dp\.pt\.|pplx-|xai-|r8_
        |pscale_(?:tkn|pw)_|sntry[su]_|xkeysib-|ATATT3|ntn_|sbp_|tskey-|rubygems_)(?P<body>[\w-]{20,}+)
    | (?:AKIA|ASIA)(?P<aws>[A-Z0-9]{16})\b
    | \d{8,10}:AA(?P<telegram>[\w-]{33})(?![\w-])
    | (?:SG\.[\w-]{16,}+|eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+)\.(?P<signature>[\w-]{16,}+)
    )""",
    re.ASCII,
)
# Secrets known only by where they stand.
_NAMED = re.compile(
    r"""(?xi)(?:
      (?:secret|token|passw(?:or)?d|passphrase|(?:api|access|account|secret|private|signing|encryption)[_-]?key)
      ["']?\]?(?::\ &?str(?:ing)?)?\ {0,3}(?::=|=>|[:=])\ {0,3}["']?
    | \b(?:bearer|authorization:\ (?:basic|token))\ | hooks\.slack\.com/services/
    )(?P<secret>[a-z0-9+/_.~-]{20,}+=*+)(?![(\[])"""
)
_IN_URL = re.compile(r"://[^\s:/@]{0,100}+:(?P<secret>[^\s/@${}<>]{10,200}+)@")
_PLACEHOLDER = re.compile(r"(?i)example|your[_-]|placeholder|changeme|redacted|[_-]here\b|x{6}|0{8}")
_LOWER_NAME = re.compile(r"[a-z]++\d{0,3}+(?>(?:[_-][a-z]++\d{0,3}+)*)")
_JOINED_WORDS = re.compile(r"[^\W_]{1,15}+(?:[_-]++[^\W_]{1,15}+){2,}+_?")
_ATTRIBUTE = re.compile(r"[A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)++")
_LONG_PIECE = re.compile(r"[^\W_]{16,}+")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_OFTEN_AN_ID = re.compile(r"(?i)token|secret(?![_-]?key)")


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
    body = found["body"] or found["aws"] or found["telegram"] or found["signature"]
    # The prefix is evidence, so only what is plainly a name is spared.
    is_name = _LOWER_NAME.fullmatch(body) or (_JOINED_WORDS.fullmatch(body) and not is_random(body))
    return found[0] if is_name or len(set(body)) < 6 or _PLACEHOLDER.search(body) else MASK


def _mask_named(found: re.Match[str]) -> str:
    secret, lead = found["secret"], found.string[found.start() : found.start("secret")]
    if _UUID.fullmatch(secret):
        # It is an id, unless it stands where nothing but a credential does.
        is_secret = not _OFTEN_AN_ID.match(lead)
    elif _ATTRIBUTE.fullmatch(secret) and not lead.endswith(("'", '"')):
        is_secret = any(map(is_random, _LONG_PIECE.findall(secret)))
    else:
        is_secret = is_random(unquote(secret))
    return _without_secret(found) if is_secret and not _PLACEHOLDER.search(secret) else found[0]
