import pytest
from openai import AsyncOpenAI, DefaultAsyncHttpxClient


@pytest.fixture
async def openai(idle_crew):
    async with AsyncOpenAI(
        base_url=f"{idle_crew.url()}/v1",
        api_key="unused",
        max_retries=0,
        http_client=DefaultAsyncHttpxClient(trust_env=False),
    ) as client:
        yield client
