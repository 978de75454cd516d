"""Open the encrypted test vectors of the DIDComm Messaging specification, and read those of did:key."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import base58
from joserfc import jwk
from joserfc.util import json_b64decode, urlsafe_b64decode

from shared.sealing.didkey import did_of, key_id_of, public_key_of
from shared.sealing.envelope import Unopened, unseal


def didcomm(folder: Path) -> list[tuple[bool, str]]:
    """Authcrypt must open under each recipient's key. Anoncrypt names no sender, and must be refused."""
    appendix = (folder / "docs/spec-files/appendix.md").read_text()
    blocks = [json.loads(block) for block in re.findall(r"```json\n(.*?)```", appendix, re.S)]
    # Some of the keys have `"kid "` for `"kid"`.
    secrets = [{name.strip(): value for name, value in key.items()} for key in blocks[0] + blocks[1]]
    keys: dict[str, Any] = {key["kid"]: jwk.import_key(key) for key in secrets}
    expected = next(block for block in blocks if "body" in block)
    results = []
    for envelope in (block for block in blocks if "ciphertext" in block):
        header = json_b64decode(envelope["protected"].encode())
        is_authcrypt = header["alg"].startswith("ECDH-1PU")
        for recipient in (one["header"]["kid"] for one in envelope["recipients"]):
            try:
                sender, plaintext = unseal(json.dumps(envelope).encode(), keys[recipient], keys.values())
                message = json.loads(plaintext)
                if "payload" in message:  # Signed as well.
                    message = json.loads(urlsafe_b64decode(message["payload"].encode()))
                is_same = all(message[name] == expected[name] for name in ("id", "from", "to", "body"))
                ok, outcome = is_authcrypt and is_same, f"opened, from {sender.kid}"
            except Unopened as refusal:
                ok, outcome = not is_authcrypt, f"refused as {refusal.cause}"
            results.append((ok, f"{header['alg']} {header['enc']} for {recipient}: {outcome}"))
    return results


def did_key(folder: Path) -> list[tuple[bool, str]]:
    results = []
    for did, document in json.loads((folder / "test-vectors/x25519.json").read_text())["didDocument"].items():
        [method] = document["verificationMethod"]
        if "publicKeyJwk" in method:
            key = urlsafe_b64decode(method["publicKeyJwk"]["x"].encode())
        else:
            key = base58.b58decode(method["publicKeyBase58"])
        results.append(((did_of(key), public_key_of(did), key_id_of(did)) == (did, key, method["id"]), did))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("didcomm", type=Path, help="a checkout of decentralized-identity/didcomm-messaging")
    parser.add_argument("did_key", type=Path, nargs="?", help="a checkout of w3c-ccg/did-method-key")
    options = parser.parse_args()
    results = didcomm(options.didcomm) + (did_key(options.did_key) if options.did_key else [])
    for ok, what in results:
        print("ok    " if ok else "WRONG ", what)
    raise SystemExit(0 if results and all(ok for ok, _ in results) else 1)


if __name__ == "__main__":
    main()
