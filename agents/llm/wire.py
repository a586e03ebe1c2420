"""One request to a provider, through pydantic-ai. It is slow to import, and each SDK more so."""

import asyncio
import json
import logging
import os
from collections.abc import Callable, Iterator
from typing import Any

import httpx2
from pydantic_ai import ModelMessage, ModelRequest, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ModelHTTPError, UserError
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition

from accounts.encryption import Undecryptable, decrypt
from agents.llm.chat_model import ChatModel
from agents.llm.completion import Completion, ToolCall
from agents.llm.errors import ProviderUnavailable
from agents.llm.models import OutputMode
from agents.llm.pricing import tokens_in
from agents.llm.providers import PROVIDERS
from agents.llm.replies import storable
from agents.llm.transport import http_client

logger = logging.getLogger(__name__)

_CONNECT_SECONDS = 10
_MAX_TOKENS = 100_000_000
# Local servers take any word as a key, and hiding such a word would garble replies.
_SHORTEST_SECRET = 12
# These enforce a schema for only some of their models, or none.
_PROMPTED = ("deepseek", "groq", "openrouter")

Compose = Callable[[Model], tuple[list[ModelMessage], ModelRequestParameters]]


def complete(
    model: ChatModel, system: str, prompt: str, schema: dict[str, Any], seconds: float
) -> Completion:
    def compose(client: Model) -> tuple[list[ModelMessage], ModelRequestParameters]:
        parameters = ModelRequestParameters(
            output_mode="native" if _is_native(model, client) else "prompted",
            output_object=OutputObjectDefinition(schema, name="reply"),
        )
        return [ModelRequest.user_text_prompt(prompt, instructions=system)], parameters

    return exchange(model, compose, len(system) + len(prompt), seconds)


def exchange(model: ChatModel, compose: Compose, characters: int, seconds: float) -> Completion:
    api_key = _api_key(model)
    try:
        response = asyncio.run(_request(model, api_key, compose, seconds))
    # A tenant's server can send anything, and the SDKs fail on it in any way.
    except Exception as error:
        failure = _explained(error, model, api_key, seconds)
    else:
        return _completion(response, api_key, characters)
    # Raised out here so that it does not carry the SDK's error, which may quote the key.
    raise failure


def _api_key(model: ChatModel) -> str:
    provider = PROVIDERS[model.provider]
    if model.is_operators:
        variable = f"{provider.prefix}_API_KEY"
        api_key = os.environ.get(variable, "").strip()
        if provider.hosted and not (api_key or model.address):
            raise ProviderUnavailable(f"The operator has not set {variable}.")
        return api_key
    try:
        return decrypt(model.encrypted_key) if model.encrypted_key else ""
    except Undecryptable:
        raise ProviderUnavailable(
            f"The key of {model.label} was stored under an encryption key that this installation "
            "no longer has. Enter it again in Models."
        ) from None


async def _request(
    model: ChatModel, api_key: str, compose: Compose, seconds: float
) -> ModelResponse:
    async with http_client(model, api_key) as http:
        timeout = httpx2.Timeout(seconds, connect=min(seconds / 2, _CONNECT_SECONDS))
        # Without an explicit key and address, an SDK would take the operator's.
        options = {"api_key": api_key or "none", "base_url": model.url, "max_retries": 0}
        connect = _anthropic if model.provider == "anthropic" else _openai
        client = connect(model, http_client=http, timeout=timeout, **options)
        messages, parameters = compose(client)
        # The client's own timeout restarts with each byte that arrives.
        async with asyncio.timeout(seconds):
            return await model_request(
                client,
                messages,
                model_settings={
                    "max_tokens": model.max_output_tokens,
                    # It would tell some models that tags within the prompt, which quotes
                    # untrusted news, can have the system's authority.
                    "framing_announcement": "never",
                },
                model_request_parameters=parameters,
                instrument=False,
            )


def _is_native(model: ChatModel, client: Model) -> bool:
    """Tool calls are never used for output: small local servers fail at them."""
    if model.output_mode != OutputMode.AUTO:
        return model.output_mode == OutputMode.NATIVE
    return model.provider not in _PROMPTED and client.profile.get(
        "supports_json_schema_output", False
    )


def _anthropic(model: ChatModel, **options: Any) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    provider = AnthropicProvider(anthropic_client=AsyncAnthropic(**options))
    return AnthropicModel(model.name, provider=provider, profile=_profile(model))


def _openai(model: ChatModel, **options: Any) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import (
        OpenAIChatModel,
        OpenAIResponsesModel,
        OpenAIResponsesModelSettings,
    )
    from pydantic_ai.providers.deepseek import DeepSeekProvider
    from pydantic_ai.providers.ollama import OllamaProvider
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    kinds = {
        "deepseek": DeepSeekProvider,
        "ollama": OllamaProvider,
        "openrouter": OpenRouterProvider,
    }
    provider = kinds.get(model.provider, OpenAIProvider)(openai_client=AsyncOpenAI(**options))
    if model.provider == "openai" and not model.address:
        settings = OpenAIResponsesModelSettings(openai_store=False)
        return OpenAIResponsesModel(
            model.name, provider=provider, profile=_profile(model), settings=settings
        )
    return OpenAIChatModel(model.name, provider=provider, profile=_profile(model))


def _profile(model: ChatModel) -> Any:
    """What to change in pydantic-ai's own knowledge of the model."""
    profile = {}
    if model.output_mode == OutputMode.NATIVE:
        profile["supports_json_schema_output"] = True
    if not PROVIDERS[model.provider].hosted:
        # Such a server turns the schema into a grammar, and never shows it to the model.
        profile["native_output_requires_schema_in_instructions"] = True
        profile["openai_chat_supports_max_completion_tokens"] = False
        if model.output_mode == OutputMode.PROMPTED:
            profile["supports_json_object_output"] = False
    return profile


def _completion(response: ModelResponse, api_key: str, characters_sent: int) -> Completion:
    text = "".join(part.content for part in response.parts if isinstance(part, TextPart))
    calls = [_call(part, api_key) for part in response.parts if isinstance(part, ToolCallPart)]
    written = len(text) + sum(len(call.name) + len(call.arguments) for call in calls)
    usage = response.usage
    # A server that reports no usage is not thereby free.
    input_tokens = _bounded(usage.input_tokens) or tokens_in(characters_sent)
    cache_read = _bounded(usage.cache_read_tokens, input_tokens)
    return Completion(
        text=_without(api_key, text),
        cut_off=response.finish_reason == "length",
        input_tokens=input_tokens,
        output_tokens=_bounded(usage.output_tokens) or tokens_in(written),
        cache_read_tokens=cache_read,
        cache_write_tokens=_bounded(usage.cache_write_tokens, input_tokens - cache_read),
        calls=calls,
        response=response,
    )


def _call(part: ToolCallPart, api_key: str) -> ToolCall:
    given = part.args or "{}"
    text = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    return ToolCall(part.tool_call_id, _without(api_key, part.tool_name), _without(api_key, text))


def _bounded(tokens: object, most: int = _MAX_TOKENS) -> int:
    return min(max(tokens, 0), most) if isinstance(tokens, int) else 0


def _without(api_key: str, text: str) -> str:
    return storable(text.replace(api_key, "[key]") if len(api_key) >= _SHORTEST_SECRET else text)


def _explained(
    error: Exception, model: ChatModel, api_key: str, seconds: float
) -> ProviderUnavailable:
    causes = list(_chain(error))

    def any_is(*kinds: type[BaseException]) -> bool:
        return any(isinstance(cause, kinds) for cause in causes)

    for cause in causes:
        if isinstance(cause, ProviderUnavailable):
            return ProviderUnavailable(f"{model.label}: {cause}", maybe_billed=cause.maybe_billed)
    if isinstance(error, ModelHTTPError) and error.status_code >= 400:
        return _refusal(error, model, api_key)
    if any_is(httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError):
        return ProviderUnavailable(
            f"Could not connect to {model.label}. Check its address and certificate, and that it "
            "is running.",
            transient=True,
        )
    if any_is(TimeoutError, httpx2.TimeoutException):
        said = f"{model.label} did not answer within {seconds:g} seconds."
        return ProviderUnavailable(said, transient=True, maybe_billed=True)
    if any_is(httpx2.NetworkError, httpx2.RemoteProtocolError):
        said = f"The connection to {model.label} broke before it answered."
        return ProviderUnavailable(said, transient=True, maybe_billed=True)
    logger.warning("%s failed: %s", model.key, _without(api_key, repr(error))[:500])
    if isinstance(error, UserError):
        words = _without(api_key, str(error))[:300]
        return ProviderUnavailable(f"{model.label} cannot be asked like this: {words}")
    return ProviderUnavailable(
        f"The exchange with {model.label} did not follow its provider's API "
        f"({type(error).__name__}). Check the provider, the model's name and the address.",
        maybe_billed=True,
    )


def _refusal(error: ModelHTTPError, model: ChatModel, api_key: str) -> ProviderUnavailable:
    status = error.status_code
    if status in (401, 403):
        # Providers quote a part of the key here, so their words are left out.
        who = "The operator must check it." if model.is_operators else "Check it in Models."
        return ProviderUnavailable(f"{model.label} did not accept the key (HTTP {status}). {who}")
    words = _without(api_key, _message_in(error.body))[:300]
    if model.is_operators:
        # They may describe the operator's account, which is no business of a tenant's.
        logger.warning("The operator's model answered HTTP %s: %s", status, words)
        words = ""
    transient = status in (408, 429) or status >= 500
    if status == 429:
        what = "is over its rate limit or quota"
    elif status == 404:
        what = "was not found: check its name and address"
    else:
        what = "is unavailable" if transient else "refused the request"
    return ProviderUnavailable(
        f"{model.label} {what} (HTTP {status}). {words}".strip(),
        transient=transient,
        wait=error.retry_after or 0,
    )


def _message_in(body: object) -> str:
    if not isinstance(body, dict):
        return ""
    message = body.get("message")
    return message if isinstance(message, str) else _message_in(body.get("error"))


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__
