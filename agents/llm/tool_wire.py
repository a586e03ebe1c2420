"""A dialogue with tools, in pydantic-ai's terms."""

from pydantic_ai import ModelMessage, ModelRequest, ModelResponse, TextPart, ToolReturnPart
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from agents.llm.chat_model import ChatModel
from agents.llm.completion import Completion, Dialogue, ToolResult
from agents.llm.replies import storable
from agents.llm.wire import exchange


def carry_on(model: ChatModel, dialogue: Dialogue, characters: int, seconds: float) -> Completion:
    system = storable(dialogue.system)
    messages: list[ModelMessage] = []
    for prompt, answer in dialogue.history:
        messages.append(ModelRequest.user_text_prompt(storable(prompt)))
        messages.append(ModelResponse([TextPart(storable(answer))]))
    messages.append(ModelRequest.user_text_prompt(storable(dialogue.prompt), instructions=system))
    for said, results in dialogue.rounds:
        messages += [said.response, ModelRequest(list(map(_part, results)), instructions=system)]
    # Providers enforce only a part of JSON Schema, and for few tools. The caller checks it all.
    tools = [
        ToolDefinition(name=name, description=words, parameters_json_schema=schema, strict=False)
        for name, words, schema in dialogue.tools
    ]
    parameters = ModelRequestParameters(function_tools=tools)
    return exchange(model, lambda client: (messages, parameters), characters, seconds)


def _part(result: ToolResult) -> ToolReturnPart:
    call, text, failed = result
    return ToolReturnPart(call.name, text, call.id, outcome="failed" if failed else "success")
