import os

import pytest
from openai import AsyncOpenAI, DefaultAsyncHttpxClient

# With its deprecated tracing on, the A2A SDK warns as it is imported.
os.environ.setdefault("OTEL_INSTRUMENTATION_A2A_SDK_ENABLED", "false")


@pytest.fixture
async def openai(idle_crew):
    async with AsyncOpenAI(
        base_url=f"{idle_crew.url()}/v1",
        api_key="unused",
        max_retries=0,
        http_client=DefaultAsyncHttpxClient(trust_env=False),
    ) as client:
        yield client
