import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from joserfc.jwk import OKPKey
from joserfc.util import json_b64decode, json_b64encode

from shared.addresses import agent_url
from shared.sealing.didkey import did_of, public_key_of
from shared.sealing.envelope import Unopened, private_key, public_key, seal, unseal
from shared.sealing.letters import Answer, Call, Request, owner_of

ALICE, BOB, EVE = (private_key(OKPKey.generate_key("X25519").as_dict(private=True)) for _ in range(3))
SEALED = seal(b"secret", ALICE, public_key(owner_of(BOB)))
JSON = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda one: st.lists(one) | st.dictionaries(st.text(), one),
    max_leaves=4,
)


@given(st.binary(min_size=32, max_size=32))
def test_a_did_holds_its_key(key):
    assert (did_of(key)[:12], public_key_of(did_of(key))) == ("did:key:z6LS", key)


@given(st.text())
def test_other_text_is_no_did(text):
    with pytest.raises(ValueError, match="whole did:key"):
        public_key_of(f"did:key:z{text}")


@given(
    st.text()
    | st.from_regex(r"(https?://)?[a-z0-9.:@\[\]]{0,12}(:\d{1,6})?(/[a-z/?# ]{0,5})?", fullmatch=True)
)
def test_an_address_is_refused_or_read_the_same_twice(text):
    try:
        url = agent_url(text)
    except ValueError:
        return
    assert agent_url(url) == url


@given(st.binary())
def test_what_is_sealed_opens(plaintext):
    assert unseal(seal(plaintext, ALICE, BOB), BOB, [EVE, ALICE]) == (ALICE, plaintext)


@given(st.integers(0, len(SEALED) - 1), st.integers(1, 255))
def test_no_changed_byte_gets_through(place, change):
    changed = bytearray(SEALED)
    changed[place] ^= change
    with pytest.raises(Unopened):
        unseal(bytes(changed), BOB, [ALICE])


@given(st.sampled_from([*json.loads(SEALED), "alg", "enc", "skid", "apu", "apv", "epk", "zip", "crit"]), JSON)
def test_no_changed_field_gets_through(name, value):
    envelope = json.loads(SEALED)
    protected = json_b64encode(json_b64decode(envelope["protected"].encode()) | {name: value}).decode()
    envelope |= {name: value} if name in envelope else {"protected": protected}
    with pytest.raises(Unopened):
        unseal(json.dumps(envelope).encode(), BOB, [ALICE])


def test_a_message_must_be_from_its_key_to_its_reader_and_of_its_kind():
    def call(sender, to):
        body = Request(epoch="", method="GET", path="/")
        return Call(sender=owner_of(sender), to=[owner_of(to)], body=body).to_bytes()

    posing = OKPKey.import_key(EVE.as_dict(private=True) | {"kid": ALICE.kid})
    for kind, envelope, cause in [
        (Call, seal(call(ALICE, BOB), EVE, BOB), "unknown-sender"),
        (Call, seal(call(ALICE, BOB), posing, BOB), "altered"),
        (Call, seal(call(ALICE, EVE), ALICE, BOB), "wrong-recipient"),
        (Answer, seal(call(ALICE, BOB), ALICE, BOB), "malformed"),
    ]:
        with pytest.raises(Unopened) as refusal:
            kind.opened(envelope, BOB, [ALICE, EVE])
        assert refusal.value.cause == cause
