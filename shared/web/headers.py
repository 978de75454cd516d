"""A limit on a request's address and headers, which uvicorn's fast parser would read for ever."""

import json

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEADERS = 64 * 2**10
_REFUSAL = b"HTTP/1.1 431 Headers Too Large\r\ncontent-type: application/json\r\nconnection: close\r\n\r\n"


class BoundedHeaders(HttpToolsProtocol):
    # How many more bytes may come before the headers end. None while a body is being read.
    _room: int | None = MAX_HEADERS

    def data_received(self, data: bytes | memoryview) -> None:
        if self._room is not None:
            head, data = data[: self._room], data[self._room :]
            self._room -= len(head)
            super().data_received(head)
        if self._room == 0:
            error = f"The address and headers are over {MAX_HEADERS // 2**10} KiB. Send shorter ones."
            self.transport.write(_REFUSAL + json.dumps({"error": error}).encode())
            self.transport.close()
        elif data and not self.transport.is_closing():
            super().data_received(data)

    def on_headers_complete(self) -> None:
        self._room = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._room = MAX_HEADERS
        super().on_message_complete()
