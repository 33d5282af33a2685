"""The settings. Each is read from the environment, as TASKTRAIL_ and its name in capitals."""

from typing import Annotated

from pydantic import BeforeValidator, Field, IPvAnyNetwork, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from ..db.errors import Code, Refusal
from ..db.limits import Limits

PREFIX = "TASKTRAIL_"
CommaList = BeforeValidator(lambda value: value.replace(",", " ").split() if isinstance(value, str) else value)


class Settings(BaseSettings, Limits):  # pyright: ignore[reportIncompatibleVariableOverride]
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True)

    database_url: str = "sqlite:///tasktrail.db"
    # PostgreSQL connections for reads, in each process.
    read_connections: PositiveInt = 16
    # The address at which callers reach the server. Without it, links use the request's own scheme and host.
    public_url: str | None = Field(default=None, pattern=r"^https?://[^/?#\s]+[^?#\s]*$")
    allowed_origins: Annotated[list[str], NoDecode, CommaList] = []
    callback_allowed_networks: Annotated[list[IPvAnyNetwork], NoDecode, CommaList] = []
    relay_node: bool = True
    user_entity: bool = False


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        raise Refusal(Code.BAD_INPUT, f"{fault['msg']}.", f"{PREFIX}{fault['loc'][0]}".upper()) from None
