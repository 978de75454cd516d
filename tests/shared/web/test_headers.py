from shared.web.headers import MAX_HEADERS
from tests.crew import message


async def test_long_headers_are_refused_but_neither_a_long_body_nor_many_requests(idle_crew):
    crew = await idle_crew.start("manager")
    for _ in range(3):
        fitting = {"Cookie": "a" * (MAX_HEADERS - 1000)}
        response = await crew.post("/moderate", message("Go on. " * 14_000), headers=fitting)
        assert response.status_code == 200
    response = await crew.get("/status", headers={"Cookie": "a" * MAX_HEADERS})
    assert (response.status_code, "64 KiB" in response.json()["error"]) == (431, True)
