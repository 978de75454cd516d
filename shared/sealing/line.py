"""The calling end: a request goes out sealed, and its answer is believed only piece by sealed piece."""

import json
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing

import httpx

from shared.errors import Failed
from shared.http import lines_of, request_for
from shared.sealing.envelope import MAX_ENVELOPE, MEDIA_TYPE, Unopened, private_key, public_key, seal
from shared.sealing.letters import REFUSALS, Answer, Call, Piece, Request, owner_of


class SealedLine:
    def __init__(
        self, http: httpx.AsyncClient, peer_id: str, address: str, own: Mapping[str, str], identity: str
    ) -> None:
        self._http = http
        self._who = f"{peer_id} at {address}"
        self._url = f"{address}/didcomm"
        self._own = private_key(own)
        self._peer = public_key(identity)
        self._epoch = ""

    async def send(self, method: str, path: str, body: str | None = None) -> httpx.Response:
        pieces = self._pieces(method, path, body or "")
        first = await anext(pieces)
        if first.epoch:  # The peer has started since the last call, and did not act on this one.
            self._epoch = first.epoch
            await pieces.aclose()
            pieces = self._pieces(method, path, body or "")
            first = await anext(pieces)
        return httpx.Response(first.status, stream=_Content(first, pieces))

    async def _pieces(self, method: str, path: str, content: str) -> AsyncGenerator[Piece]:
        request = Request.model_validate(
            {"epoch": self._epoch, "method": method, "path": path, "content": content}
        )
        call = Call(sender=owner_of(self._own), to=[owner_of(self._peer)], body=request)
        envelope = seal(call.to_bytes(), self._own, self._peer)
        sealed = request_for("POST", self._url, envelope, {"content-type": MEDIA_TYPE})
        number, is_whole = 0, False
        async with (
            aclosing(await self._http.send(sealed, stream=True)) as response,
            aclosing(lines_of(response, None, None, longest=MAX_ENVELOPE)) as lines,
        ):
            async for line in lines:
                if response.status_code != 200:
                    raise self._refusal(response.status_code, line)
                answer = self._opened(line)
                if is_whole or (answer.thid, answer.body.number) != (call.id, number):
                    raise Failed(
                        f"An answer from {self._who} was replayed or out of order. Check the network."
                    )
                number, is_whole = number + 1, answer.body.last
                yield answer.body
        if not is_whole:
            raise httpx.ReadError(f"The answer from {self._who} was cut off.")

    def _opened(self, line: bytes) -> Answer:
        try:
            return Answer.opened(line, self._own, [self._peer])
        except Unopened as error:
            raise Failed(f"An answer from {self._who} was refused. {REFUSALS[error.cause]}") from None

    def _refusal(self, status: int, line: bytes) -> Failed:
        try:
            return Failed(f"{self._who} refused the call. {REFUSALS[json.loads(line)['cause']]}")
        except ValueError, LookupError, TypeError, RecursionError:
            return Failed(
                f"{self._who} answered HTTP {status}, unsealed. Check that it is the right address."
            )


class _Content(httpx.AsyncByteStream):
    def __init__(self, first: Piece, rest: AsyncGenerator[Piece]) -> None:
        self._first = first
        self._rest = rest

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield self._first.content.encode()
        async for piece in self._rest:
            yield piece.content.encode()

    async def aclose(self) -> None:
        await self._rest.aclose()
