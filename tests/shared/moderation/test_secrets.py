import base64
import json
import random
import string
import textwrap
import time
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.moderation.secrets import MASK, mask


# Made at run time, so that no scanner takes this file for a leak.
def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def pem(body, kind="RSA PRIVATE KEY"):
    return f"-----BEGIN {kind}-----\n{body}\n-----END {kind}-----"


UUID = str(uuid.UUID(noise(32, "0123456789abcdef")))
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
        "1234567890:AA" + noise(33),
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
        'apiKey := "{}"',
        'const TOKEN: &str = "{}";',
        "config['secret'] = '{}'",
    ],
)
@pytest.mark.parametrize("secret", [noise(40), noise(32, "0123456789abcdef")])
def test_a_secret_is_known_by_where_it_stands(frame, secret):
    assert mask(frame.format(secret)) == frame.format(MASK)


@pytest.mark.parametrize("frame", ["HEROKU_API_KEY={}", "Authorization: Bearer {}", "redis://:{}@cache"])
def test_a_uuid_is_a_secret_where_only_a_credential_stands(frame):
    assert mask(frame.format(UUID)) == frame.format(MASK)


@pytest.mark.parametrize("secret", [f"s.{noise(24)}", f"prod_live_{noise(20)}", "a1b2-c3d4-e5f6-g7h8-i9j0"])
def test_words_or_separators_do_not_hide_a_secret(secret):
    assert mask(f"token = {secret}") == f"token = {MASK}"


@pytest.mark.parametrize(
    "alphabet",
    [
        "0123456789abcdef",
        string.ascii_letters + string.digits + "+/",
        string.ascii_letters + string.digits + "-_",
    ],
)
def test_random_keys_are_masked(alphabet):
    dice = random.Random(0)
    keys = ["".join(dice.choices(alphabet, k=40)) for _ in range(500)]
    assert [key for key in keys if key in mask(f"secret={key}")] == []


@pytest.mark.parametrize("piece", ["a", "A", "A1", "aB", "a.", "a-", "ab12-", "token=", "sk-", "://a:"])
def test_time_grows_in_step_with_the_text(piece):
    started = time.process_time()
    mask(f"token=1{piece * (100_000 // len(piece))}a")
    assert time.process_time() - started < 1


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
        "const apiKey = process.env.AUTH0_M2M_API_KEY;",
        "def sign(self, private_key: ed25519.Ed25519PrivateKey):",
        "https://jo:a%20secret@example.org",
        "token: ctx.req.auth0.jwt.sub",
        "secret = self.cfg.k8s_b64e2m1fn_v2",
        "imagePullSecret: ecr-us-east-1-pull-v2",
        'secret: "prod/eu-west-2/db01/rw"',
        "token := oauth2ClientS3AccessV2",
        "password = DB2_RO_PW_EU1_V3_PROD",
        "postgres://app:DB2_RO_PW_EU1@db/x",
        "npm_package_config_S3_bucket_Name",
        'idempotencyToken = "550e8400-e29b-41d4-a716-446655440000"',
        f"secret: {UUID}",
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
