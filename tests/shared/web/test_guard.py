import re

import pytest

from shared.errors import InvalidInput
from shared.http import bearer
from shared.pairing import KEY_HEADER
from shared.settings import load_settings
from tests.crew import MEMBERS


async def test_a_foreign_host_or_origin_is_refused_by_every_service(idle_crew):
    idle_crew.environ["HOMECREW_ALLOWED_HOSTS"] = "crew.test, other.test"
    crew = await idle_crew.start()
    for member in MEMBERS:
        cases = [
            ({"Host": "evil.test"}, 403),
            ({"Host": "localhost.evil.test"}, 403),
            ({"Origin": "https://evil.test"}, 403),
            ({"Origin": "null"}, 403),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": crew.url(member)}, 200),
            ({"Host": "LocalHost:1"}, 200),
            ({"Host": "crew.test", "Origin": "https://crew.test"}, 200),
        ]
        for headers, status in cases:
            assert (await crew.get("/status", at=member, headers=headers)).status_code == status, headers


async def test_a_token_is_needed_on_every_call_once_set(idle_crew):
    idle_crew.environ["HOMECREW_TOKEN"] = "s3cret"
    crew = await idle_crew.start()
    for member in MEMBERS:
        paths = (await crew.get("/openapi.json", at=member, headers={})).json()["paths"]
        for path, methods in paths.items():
            for method in methods:
                for headers in ({}, bearer("wrong"), {KEY_HEADER: "s3cret"}):
                    assert (await crew.call(method, path, at=member, headers=headers)).status_code == 401
    assert (await crew.send()).status_code == 200


def test_listening_beyond_loopback_needs_a_token():
    with pytest.raises(InvalidInput, match="HOMECREW_TOKEN"):
        load_settings({"HOMECREW_BIND": "0.0.0.0"}).check_exposure()
    for setting in ("HOMECREW_TOKEN", "HOMECREW_CONTAINER"):
        load_settings({"HOMECREW_BIND": "0.0.0.0", setting: "1"}).check_exposure()


async def test_the_docs_load_nothing_from_elsewhere(crew):
    for member in ("manager", "agent-qwen"):
        links = re.findall(r'(?:src|href)="([^"]+)"', (await crew.get("/docs", at=member)).text)
        assert links
        for link in links:
            assert link.startswith("/")
            assert (await crew.get(link, at=member)).status_code == 200


async def test_unknown_calls_get_the_same_error_shape(crew):
    for response in (await crew.get("/nothing"), await crew.get("/message")):
        assert "/docs" in response.json()["error"]
