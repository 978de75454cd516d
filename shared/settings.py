"""Settings, from the environment and `.env`."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from shared.addresses import is_loopback, ollama_url
from shared.datafiles import expanded, validated
from shared.envfile import check_names, read_env_file
from shared.errors import InvalidInput
from shared.home import default_home, warn_of_unread_settings

Secret = Annotated[str, Field(pattern=r"^[!-~]+$")]
LogLevel = Annotated[
    Literal["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"],
    BeforeValidator(lambda level: {"WARN": "WARNING"}.get(level.upper(), level.upper())),
]
FullPath = Annotated[Path, AfterValidator(lambda path: expanded(path).resolve())]
OllamaUrl = Annotated[str, AfterValidator(ollama_url)]


def _paths(given: object) -> object:
    return (
        [path.strip() for path in re.split("[:,]", given) if path.strip()]
        if isinstance(given, str)
        else given
    )


class Settings(BaseModel):
    """Each field is read from the variable that its alias names."""

    model_config = ConfigDict(frozen=True, validate_by_name=True)

    home: FullPath = Field(default_factory=default_home, validate_default=True, alias="HOMECREW_HOME")
    cache_dir: FullPath = Field(
        default_factory=lambda: platformdirs.user_cache_path("homecrew"), alias="HOMECREW_CACHE"
    )
    flagged_log: Annotated[Path, AfterValidator(expanded)] = Field(
        Path("logs/flagged.log"), alias="FLAGGED_LOG_PATH"
    )
    log_level: LogLevel = Field("WARNING", alias="LOG_LEVEL")

    bind: str = Field("127.0.0.1", alias="HOMECREW_BIND")
    token: Secret | None = Field(None, alias="HOMECREW_TOKEN", repr=False)
    allowed_hosts: str = Field("", alias="HOMECREW_ALLOWED_HOSTS")
    encrypt: bool = Field(False, alias="HOMECREW_ENCRYPT")
    container: bool = Field(False, alias="HOMECREW_CONTAINER")

    ollama_host: OllamaUrl = Field("http://127.0.0.1:11434", alias="OLLAMA_HOST")
    ollama_api_base: OllamaUrl | None = Field(None, alias="OLLAMA_API_BASE")
    engine: Annotated[Literal["auto", "builtin", "ollama"], BeforeValidator(str.lower)] = Field(
        "auto", alias="HOMECREW_ENGINE"
    )
    server: OllamaUrl | None = Field(None, alias="HOMECREW_SERVER")
    server_key: Secret | None = Field(None, alias="HOMECREW_SERVER_KEY", repr=False)
    model: str | None = Field(None, alias="HOMECREW_MODEL")
    judge_model: str | None = Field(None, alias="HOMECREW_JUDGE_MODEL")
    classifier: bool = Field(True, alias="HOMECREW_CLASSIFIER")
    context: int | None = Field(None, ge=512, alias="HOMECREW_CONTEXT")
    reply_tokens: int = Field(1024, ge=16, alias="HOMECREW_REPLY_TOKENS")
    # The first token waits for the server's queue, the model's load and the whole prompt.
    first_token_timeout: float = Field(600, gt=0, alias="HOMECREW_FIRST_TOKEN_TIMEOUT")
    silence_timeout: float = Field(120, gt=0, alias="HOMECREW_SILENCE_TIMEOUT")

    repositories: Annotated[list[FullPath], BeforeValidator(_paths)] = Field(
        [], alias="HOMECREW_REPOSITORIES"
    )
    junit: FullPath | None = Field(None, alias="HOMECREW_JUNIT")
    maven_url: str | None = Field(None, alias="HOMECREW_MAVEN_URL", repr=False)
    chromium: FullPath | None = Field(None, alias="HOMECREW_CHROMIUM")
    queue: int = Field(64, ge=1, alias="HOMECREW_QUEUE")
    parallel: int = Field(8, ge=1, alias="HOMECREW_PARALLEL")
    max_loaded: int = Field(3, ge=1, alias="HOMECREW_MAX_LOADED")

    # Personas name their own variables, so all of them are kept.
    environ: Mapping[str, str] = Field({}, repr=False)
    # The names in `.env` that are none of the above, each with its file.
    written: Mapping[str, Path] = {}

    @model_validator(mode="after")
    def _home_is_a_folder(self) -> Settings:
        if self.home.is_file():
            raise ValueError(f"HOMECREW_HOME must be a folder, and {self.home} is a file")
        return self

    @property
    def data_dir(self) -> Path:
        return self.home / "data"

    @property
    def record_path(self) -> Path:
        return self.data_dir / "homecrew.db"

    @property
    def flagged_log_path(self) -> Path:
        return self.home / self.flagged_log

    @property
    def ollama_url(self) -> str:
        return self.ollama_api_base or self.ollama_host

    @property
    def judge_is_off(self) -> bool:
        return (self.judge_model or "").lower() == "off"

    def check_exposure(self, *, has_own_key: bool = False) -> None:
        if not (is_loopback(self.bind) or self.token or self.container or has_own_key):
            raise InvalidInput(
                f"HOMECREW_BIND={self.bind} lets other machines call this team. "
                "Set HOMECREW_TOKEN to a long secret, or listen on 127.0.0.1."
            )


def load_settings(environ: Mapping[str, str] | None = None) -> Settings:
    """The environment wins over `.env` in HOMECREW_HOME, which wins over that of a home you stand in."""
    given = _filled(os.environ if environ is None else environ)
    names = [field.alias for field in Settings.model_fields.values() if field.alias]
    written: dict[str, Path] = {}

    def read(path: Path) -> dict[str, str]:
        entries = read_env_file(path)
        written.update({name: path for name in entries if name not in names})
        check_names(written, names)
        return _filled(entries)

    here, default = Path.cwd(), default_home()
    values = given
    if default == here or "HOMECREW_HOME" not in given:
        values = read(default / ".env") | given
    home = default
    if named := values.get("HOMECREW_HOME"):
        home = (here if "HOMECREW_HOME" in given else default) / expanded(named)
        values = values | read(home / ".env") | given | {"HOMECREW_HOME": str(home)}
    if here not in (default, home.resolve()):
        warn_of_unread_settings(here)
    known = {name: values[name] for name in names if name in values} | {"HOMECREW_HOME": home}
    return validated(Settings, known | {"environ": values, "written": written}, "A setting is wrong")


def _filled(values: Mapping[str, str | None]) -> dict[str, str]:
    return {name: value.strip() for name, value in values.items() if value and value.strip()}
