"""Calling a model server of any kind, and saying what went wrong."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import httpx
from pydantic import BaseModel

from shared.clock import awake_timeout
from shared.errors import ContextOverflow, Failed, HomecrewError, TimedOut, Unavailable
from shared.http import bearer, lines_of, request_for
from shared.models.chat import ModelFacts
from shared.models.server import ModelMissing
from shared.settings import Settings
from shared.text import one_line

LOOKUP_TIMEOUT = 10
_OVERFLOW = re.compile(r"context (?:length|size|window)|maximum model length|max_model_len", re.I)


@dataclass(frozen=True)
class Advice:
    """What to call one such server and its kind, and the next step after each kind of failure."""

    name: str
    kind: str
    unreachable: str
    foreign: str
    missing: str
    overflow: str


class Connection(ABC):
    _advice: Advice
    _keeps_connections = True

    def __init__(self, url: str, http: httpx.AsyncClient, settings: Settings, key: str | None = None) -> None:
        self.url = url
        self._http = http
        self._settings = settings
        self._key = key
        self._facts: dict[str, ModelFacts] = {}

    async def lines(self, path: str, body: dict[str, Any], url: str = "") -> AsyncGenerator[dict[str, Any]]:
        """The objects of a streamed answer. Only silence times out, and closing this cancels the work."""
        model = str(body.get("model"))
        headers = bearer(self._key) | ({} if self._keeps_connections else {"Connection": "close"})
        request = request_for("POST", f"{url or self.url}{path}", json.dumps(body), headers)
        first, later = self._settings.first_token_timeout, self._settings.silence_timeout
        with self._translated():
            async with awake_timeout(first):
                response = await self._http.send(request, stream=True)
            try:
                if not response.is_success:
                    async with awake_timeout(LOOKUP_TIMEOUT):
                        await response.aread()
                    raise self._refusal(model, response)
                objects, patience = self._objects(response), first
                while True:
                    async with awake_timeout(patience):
                        line = await anext(objects, None)
                    if line is None:
                        return
                    patience = later
                    found = dict(json.loads(line))
                    if found.get("error"):
                        raise self._failure(model, 500, _cause(found))
                    yield found
            finally:
                await response.aclose()

    def _objects(self, response: httpx.Response) -> AsyncIterator[bytes]:
        return lines_of(response, None, None)

    async def _look_up[Shape: BaseModel](
        self, url: str, shape: type[Shape], model: str | None = None, patience: float = LOOKUP_TIMEOUT
    ) -> Shape:
        """A short answer: about the server, or about one model."""
        method, body = ("POST", {"model": model}) if model else ("GET", None)
        with self._translated():
            async with awake_timeout(patience):
                response = await self._http.request(method, url, json=body, headers=bearer(self._key))
            if response.is_success:
                return shape.model_validate_json(response.content)
        if model or response.status_code in (401, 403, 429, 503):
            raise self._refusal(model or "", response)
        raise self._foreign(f" (HTTP {response.status_code})")

    def _overflow(self, model: str, cut_to: int = 0) -> ContextOverflow:
        size = f" of {self._facts[model].context:,} tokens" if model in self._facts else ""
        cut = f", and the server read only {cut_to:,} tokens of it" if cut_to else ""
        return ContextOverflow(
            f"The message does not fit in {model}'s context{size}{cut}. {self._advice.overflow}"
        )

    def _foreign(self, detail: str = "") -> Failed:
        return Failed(
            f"{self.url} does not answer as {self._advice.kind} does{detail}. {self._advice.foreign}"
        )

    def _refusal(self, model: str, response: httpx.Response) -> HomecrewError:
        try:
            cause = _cause(dict(response.json()))
        except ValueError, TypeError:
            cause = ""
        return self._failure(model, response.status_code, cause or f"HTTP {response.status_code}")

    def _failure(self, model: str, status: int, cause: str) -> HomecrewError:
        if self._key:
            cause = cause.replace(self._key, "(the key)")
        overflows, cause = _OVERFLOW.search(cause), one_line(cause)[:300].rstrip(".")
        if status == 404:
            self._facts.pop(model, None)
            return ModelMissing(f"The model {model} is not installed. {self._advice.missing}")
        if "tool call" in cause and status == 500:  # The rest is the model's own text, never moderated.
            return broken_call(model)
        if "Context size has been exceeded" in cause:  # llama-server's slots share one context.
            return Unavailable(
                f"{self._title} is busy: the calls that ran at once filled its context. "
                "Try again, or lower HOMECREW_PARALLEL."
            )
        if overflows:
            return self._overflow(model)
        if status in (429, 503):
            return Unavailable(f"{self._title} is busy: {cause}. Try again shortly.")
        return Failed(
            f"{self._title} failed{model and f' on {model}'}: {cause}. {self._remedy(status, cause)}"
        )

    @abstractmethod
    def _remedy(self, status: int, cause: str) -> str: ...

    @property
    def _title(self) -> str:
        return f"{self._advice.name[0].upper()}{self._advice.name[1:]} at {self.url}"

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (TimeoutError, httpx.ReadTimeout) as error:
            raise TimedOut(
                f"{self._title} went silent. Check that the machine is not overloaded, "
                "or raise HOMECREW_FIRST_TOKEN_TIMEOUT and HOMECREW_SILENCE_TIMEOUT."
            ) from error
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise Unavailable(
                f"Cannot reach {self._advice.name} at {self.url}. {self._advice.unreachable}"
            ) from error
        except httpx.HTTPError as error:
            raise Failed(f"{self._title} broke off its answer. Try again, and see its log.") from error
        except (ValueError, TypeError, RecursionError) as error:
            raise self._foreign() from error


def broken_call(model: str) -> Failed:
    return Failed(f"{model} wrote a tool call that is broken or cut off. Try again, or use a larger model.")


def _cause(answer: dict[str, Any]) -> str:
    """Ollama's `error` is a text and OpenAI's has a `message`. Older vLLM puts the message at the top."""
    error = answer.get("error", answer)
    if isinstance(error, dict):
        return str(error.get("message", ""))
    with suppress(ValueError, TypeError):  # Ollama passes on its runner's whole answer as the text.
        return _cause(dict(json.loads(error)))
    return str(error)
