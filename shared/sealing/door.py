"""The answering end: a sealed call is opened, served like any other, and its answer sealed piece by piece."""

import itertools
import logging
import secrets
import time
from urllib.parse import unquote

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shared.pairing import KEY_HEADER, Pairing
from shared.sealing.envelope import MAX_ENVELOPE, MEDIA_TYPE, Unopened, private_key, public_key, seal
from shared.sealing.letters import LIFETIME, REFUSALS, Answer, Call, Piece
from shared.web.bodies import gathered, starting_with

log = logging.getLogger(__name__)
CALLS_PER_EPOCH = 10_000


class Door:
    """Each id is served once in an epoch. The epoch is new at every start, so no replay outlasts a restart."""

    def __init__(self, app: ASGIApp, pairing: Pairing) -> None:
        self._app = app
        self._pairing = pairing
        self._own = private_key(pairing.own.model_dump())
        self._did = pairing.own.did
        self._epoch = secrets.token_hex(16)
        self._seen: set[tuple[str, str]] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        envelope = (await gathered(receive, MAX_ENVELOPE))["body"]
        peers = {did: peer for peer, did in self._pairing.identities.items()}
        try:
            call = Call.opened(envelope, self._own, map(public_key, peers))
        except Unopened as error:
            log.info("Refused a sealed call: %s", REFUSALS[error.cause])
            status = {"malformed": 400, "too-large": 413}.get(error.cause, 401)
            refusal = JSONResponse({"error": REFUSALS[error.cause], "cause": error.cause}, status)
            await refusal(scope, receive, send)
            return
        if objection := self._objection(call):
            send = self._sealing(call, send, epoch=None if call.body.epoch == self._epoch else self._epoch)
            await JSONResponse({"error": objection}, 401)(scope, receive, send)
            return
        self._remember(call)
        path, _, query = call.body.path.partition("?")
        tracing = [header for header in scope["headers"] if header[0] in (b"traceparent", b"tracestate")]
        inner = {
            "method": call.body.method,
            "path": unquote(path),
            "raw_path": path.encode(),
            "query_string": query.encode(),
            "headers": [(KEY_HEADER.encode(), self._pairing.keys[peers[call.sender]].encode()), *tracing],
        }
        opened = starting_with({"type": "http.request", "body": call.body.content.encode()}, receive)
        await self._app({**scope, **inner}, opened, self._sealing(call, send))

    def _objection(self, call: Call) -> str | None:
        me, age = self._pairing.me.id, time.time() - call.created_time
        clocks = "Set the clocks of both machines right"
        if age > LIFETIME or time.time() > call.expires_time:
            return f"The message has expired: it is {age:.0f} s old by the clock of {me}. {clocks}."
        if -age > LIFETIME:
            return f"The message is dated {-age:.0f} s ahead of the clock of {me}. {clocks}."
        if call.body.epoch != self._epoch:
            return f"The message may be a replay: it names an earlier epoch of {me}. Seal it anew."
        if (call.sender, call.id) in self._seen:
            return f"The message is a replay: {me} has had it before. Seal it anew, with a new id."
        return None

    def _remember(self, call: Call) -> None:
        self._seen.add((call.sender, call.id))
        if len(self._seen) >= CALLS_PER_EPOCH:
            self._epoch, self._seen = secrets.token_hex(16), set()

    def _sealing(self, call: Call, send: Send, epoch: str | None = None) -> Send:
        """One envelope a line. The real status is inside, like everything else."""
        numbers, status = itertools.count(), 0

        async def send_sealed(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = [(b"content-type", MEDIA_TYPE.encode())]
                await send({"type": message["type"], "status": 200, "headers": headers})
                return
            last, content = not message.get("more_body"), message.get("body", b"").decode(errors="replace")
            piece = Piece(number=next(numbers), last=last, status=status, content=content, epoch=epoch)
            answer = Answer(sender=self._did, to=[call.sender], thid=call.id, body=piece)
            envelope = seal(answer.to_bytes(), self._own, public_key(call.sender))
            await send({**message, "body": envelope + b"\n"})

        return send_sealed
