"""Hosted language models, through their makers' SDKs."""

import importlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from visaudit.errors import InputError, first_line

_Parsed = TypeVar("_Parsed")
_MAX_TOKENS = 8192


class Ask(Protocol):
    def __call__(self, prompt: str, parse: Callable[[str], _Parsed], /) -> _Parsed: ...


class Replies(Protocol):
    def get(self, model: str, prompt: str) -> str | None: ...

    def put(self, model: str, prompt: str, reply: str) -> None: ...


class NoKeyError(Exception):
    """The reply is not cached, and there is no key to ask with. The message is the variable's name."""


@dataclass(frozen=True)
class LanguageModel:
    """`spec` is `anthropic:MODEL` or `openai:MODEL`. The SDKs take keys and base URLs from the environment."""

    spec: str
    replies: Replies

    def __call__(self, prompt: str, parse: Callable[[str], _Parsed], /) -> _Parsed:
        """Only a reply that `parse` accepts is kept, so that a bad one does not come back for ever."""
        if (cached := self.replies.get(self.spec, prompt)) is not None:
            return parse(cached)
        reply = self._request(prompt)
        try:
            parsed = parse(reply)
        except ValueError as error:
            raise InputError(f"cannot use the reply of {self.spec} ({first_line(error)}). Run again") from error
        self.replies.put(self.spec, prompt, reply)
        return parsed

    def _request(self, prompt: str) -> str:
        provider, _, model = self.spec.partition(":")
        variable = f"{provider.upper()}_API_KEY"
        if not (key := os.environ.get(variable)):
            raise NoKeyError(variable)
        try:
            sdk = importlib.import_module(provider)
        except ImportError as error:
            raise InputError(f"{self.spec} needs its SDK. Install it: pip install {provider}") from error
        try:
            text, stop = _PROVIDERS[provider](sdk, model, [{"role": "user", "content": prompt}])
        except sdk.APIError as error:
            cause = first_line(Exception(str(error).replace(key, "[key]")))
            raise InputError(f"{self.spec} did not answer ({cause}). Check the model's name and {variable}") from None
        if stop not in ("end_turn", "stop"):
            raise InputError(f"{self.spec} stopped early ({stop}). Run again, or choose another model")
        return text


def _anthropic(sdk: Any, model: str, messages: list[dict[str, str]]) -> tuple[str, str]:
    with sdk.Anthropic() as client:
        reply = client.messages.create(model=model, max_tokens=_MAX_TOKENS, messages=messages)
    return "".join(block.text for block in reply.content if block.type == "text"), reply.stop_reason


def _openai(sdk: Any, model: str, messages: list[dict[str, str]]) -> tuple[str, str]:
    with sdk.OpenAI() as client:
        choice = client.chat.completions.create(
            model=model, max_completion_tokens=_MAX_TOKENS, messages=messages
        ).choices[0]
    return choice.message.content or "", choice.finish_reason


_PROVIDERS = {"anthropic": _anthropic, "openai": _openai}
