"""Have an independent DIDComm library send a running agent a message, and open its answer."""

import argparse
import asyncio
import json
import os
import sys
from pathlib import Path

from benchmarks.conversations.rig import Rig
from benchmarks.encryption.timing import instant_model
from shared.http import local_client
from shared.pairing import key_pair
from shared.sealing.didkey import key_id_of

CONTENT = 'Grüße, 世界! "Quotes", a \\ and a\nsecond line.'


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where `npm install didcomm-node` was run")
    folder = parser.parse_args().folder.resolve()
    async with local_client() as http, instant_model(folder, http) as settings:
        rig = Rig(folder, "interop", **settings)
        keys = {"manager": key_pair(rig.settings, "manager"), "agent": key_pair(rig.settings, "agent-qwen")}
        rig.environ["MANAGER_IDENTITY"], url = keys["manager"].did, rig.team.agents["agent-qwen"].address
        setup = {name: {"did": key.did, "kid": key_id_of(key.did), "x": key.x} for name, key in keys.items()}
        setup["manager"]["d"] = keys["manager"].d
        async with rig.process(Path(sys.executable).with_name("homecrew"), "serve", "agent-qwen"):
            await rig.answering(http, f"{url}/status")
            peer = await asyncio.create_subprocess_exec(
                "node",
                Path(__file__).with_name("peer.js"),
                json.dumps(setup | {"url": url, "content": CONTENT}),
                env=os.environ | {"NODE_PATH": str(folder / "node_modules")},
                stdout=asyncio.subprocess.PIPE,
            )
            output, _ = await peer.communicate()
    if peer.returncode:
        raise SystemExit("The library failed.")
    pieces = json.loads(output)
    reply = json.loads("".join(piece["content"] for piece in pieces).splitlines()[-1])
    if not pieces[-1]["last"] or CONTENT not in reply["prompt"]["turns"][-1]["content"]:
        raise SystemExit(f"The message did not come back as it was sent: {pieces}")
    print(f"The agent opened the library's message, and the library its answer: {reply['content']}")


if __name__ == "__main__":
    asyncio.run(main())
