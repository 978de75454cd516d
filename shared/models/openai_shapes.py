"""What OpenAI-compatible servers answer, with each one's own additions."""

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from shared.models.sample import Token


class Model(BaseModel):
    id: str
    owned_by: str | None = None
    # As vLLM, llama-server and Ray Serve give it. All three refuse a prompt that is longer.
    context: int | None = Field(
        None,
        validation_alias=AliasChoices(
            "max_model_len", AliasPath("meta", "n_ctx"), AliasPath("metadata", "max_request_context_length")
        ),
    )
    size: int = Field(0, validation_alias=AliasPath("meta", "size"))


class Models(BaseModel):
    data: list[Model]


class Props(BaseModel):
    """What llama-server says about itself."""

    context: int = Field(0, validation_alias=AliasPath("default_generation_settings", "n_ctx"))
    tools: bool = Field(True, validation_alias=AliasPath("chat_template_caps", "supports_tool_calls"))
    chat_template: str = ""
    total_slots: int = 1


class _Instance(BaseModel):
    id: str
    context: int = Field(validation_alias=AliasPath("config", "context_length"))


class _Downloaded(BaseModel):
    loaded_instances: list[_Instance] = []


class StudioModels(BaseModel):
    """LM Studio's own list."""

    models: list[_Downloaded]

    def context_of(self, name: str) -> int | None:
        loaded = (instance for model in self.models for instance in model.loaded_instances)
        return next((instance.context for instance in loaded if instance.id == name), None)


class CallPart(BaseModel):
    index: int = 0
    name: str | None = Field(None, validation_alias=AliasPath("function", "name"))
    arguments: str | None = Field(None, validation_alias=AliasPath("function", "arguments"))


class _Delta(BaseModel):
    content: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[CallPart] | None = None


class Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class _Choice(BaseModel):
    index: int = 0
    delta: _Delta = _Delta()
    logprobs: list[Token] | None = Field(None, validation_alias=AliasPath("logprobs", "content"))
    finish_reason: str | None = None


class Chunk(BaseModel):
    choices: list[_Choice] | None = None
    usage: Usage | None = None
    writing_ms: float = Field(0, validation_alias=AliasPath("timings", "predicted_ms"))
