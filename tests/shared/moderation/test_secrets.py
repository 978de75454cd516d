import base64
import json
import random
import string
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.moderation.secrets import MASK, mask


# Made at run time, so that no scanner takes this file for a leak.
def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def pem(body, kind="RSA PRIVATE KEY"):
    return f"-----BEGIN {kind}-----\n{body}\n-----END {kind}-----"


BODY = "\n".join(textwrap.wrap(base64.b64encode(random.Random(0).randbytes(200)).decode(), 64))


@pytest.mark.parametrize(
    "token",
    [
        "ghp_" + noise(36),
        "github_pat_" + noise(22) + "_" + noise(59),
        "sk-proj-" + noise(48),
        "sk_live_" + noise(24),
        "hf_" + noise(34),
        "xoxb-1234567890-" + noise(24),
        "AIza" + noise(35),
        "AKIA" + noise(16, string.ascii_uppercase + "234567"),
        f"eyJ{noise(20)}.eyJ{noise(40)}.{noise(43)}",
    ],
)
def test_a_token_is_masked_and_its_sentence_kept(token):
    assert mask(f'Use "{token}", please.') == f'Use "{MASK}", please.'


@pytest.mark.parametrize(
    "frame",
    [
        "Authorization: Bearer {}",
        "aws_secret_access_key = {}",
        '{{"api_key": "{}"}}',
        "postgres://app:{}@db/x",
    ],
)
@pytest.mark.parametrize("secret", [noise(40), noise(32, "0123456789abcdef")])
def test_a_secret_is_known_by_where_it_stands(frame, secret):
    assert mask(frame.format(secret)) == frame.format(MASK)


def test_a_private_key_is_masked_whole_escaped_or_cut_off():
    assert mask(f"Here:\n{pem(BODY)}\nThanks") == f"Here:\n{pem(MASK)}\nThanks"
    assert mask(json.dumps(pem(BODY))) == json.dumps(pem(MASK))
    assert mask(pem(BODY)[:140]).endswith(f"KEY-----\n{MASK}")


@pytest.mark.parametrize(
    "text",
    [
        "sk-your-api-key-goes-here-please",
        "ghp_" + "x" * 36,
        "AKIAIOSFODNN7EXAMPLE",
        "Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE",
        'api_key = os.environ["OPENAI_API_KEY"]',
        "token = generate_access_token_for_user(user)",
        "secret = settings.oauth2_client_secret_v2",
        "accessToken = refreshedAccessTokenForUser",
        "from huggingface_hub import hf_hub_download_with_retries",
        "hf_pretrainedmodelconfiguration",
        "postgres://user:password@localhost/db and redis://:${REDIS_PASSWORD}@cache",
        "commit 751bff37182d3f1213fa05d7196b954e230abad9",
        pem("..."),
        pem(BODY, "PUBLIC KEY"),
    ],
)
def test_placeholders_and_ordinary_code_stay(text):
    assert mask(text) == text


@given(st.text(), st.text())
def test_a_token_is_masked_once_beside_any_text(before, after):
    masked = mask(f"{before} ghp_{noise(36)} {after}")
    assert noise(36) not in masked
    assert mask(masked) == masked
