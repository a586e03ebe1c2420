"""A stand-in for model providers, on loopback: Anthropic Messages, Chat Completions and Responses.

    with ModelServer(lambda system, prompt, schema: {"action": "hold"}) as server:
        Stack(home, server.environment("anthropic"))

The script returns an object, a string to be sent as it is, one of the faults below, or tool
calls: `in_turn(call("get_price", symbol="X"), [call(...), call(...)], "All done.")`. With `steps`,
every conversation starts the list again. What the tools said is in `server.requests[-1].results`.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

API_KEY = "sk-operator-0123456789abcdef"
# Names that the price list knows.
NAMES = {"anthropic": "claude-sonnet-4-6", "openai": "gpt-4o-mini"}
_SCHEMA_FOLLOWS = "compatible with this schema:"


@dataclass(frozen=True)
class Status:
    """An HTTP error in the provider's form, or any `body`."""

    code: int
    message: str = "The stand-in was told to fail."
    headers: dict = field(default_factory=dict)
    body: bytes | None = None


@dataclass(frozen=True)
class CutOff:
    """Text that stopped at the limit of output tokens."""

    text: str = '{"reasoning": "The trend is'


@dataclass(frozen=True)
class ToolCall:
    """`arguments` may be a string, which OpenAI's formats send as it is."""

    name: str
    arguments: dict | str
    id: str = field(default_factory=lambda: f"call_{uuid4().hex}")

    @property
    def text(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


def call(tool, /, **arguments):
    return ToolCall(tool, arguments)


RATE_LIMITED = Status(429)
SERVER_ERROR = Status(500)
BAD_KEY = Status(401)
CUT_OFF = CutOff()
PROSE = "I would buy a little, and see how it goes."
# No answer until the server stops. Shorten the wait with TRADEHELM_MODEL_SECONDS.
TIMEOUT = object()
HANG_UP = object()


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    body: dict
    system: str
    prompt: str
    schema: dict | None

    @property
    def tools(self):
        return [each.get("function", each)["name"] for each in self.body.get("tools", [])]

    @property
    def rounds(self):
        """For each earlier reply that called tools, the texts that came back."""
        rounds = [[]]
        for message in self.body.get("messages") or self.body["input"]:
            if results := _results_in(message):
                rounds[-1] += results
            elif rounds[-1]:
                rounds.append([])
        return list(filter(None, rounds))

    @property
    def results(self):
        return [text for each in self.rounds for text in each]


_answering = threading.local()


def steps(*replies):
    """A script that gives each conversation these replies. One may be a function of the request."""

    def script(*_):
        reply = replies[min(len(_answering.request.rounds), len(replies) - 1)]
        return reply(_answering.request) if callable(reply) else reply

    return script


def in_turn(*replies):
    """A script that gives these replies, and then the last one for ever."""
    remaining = list(replies)
    return lambda *_: remaining.pop(0) if len(remaining) > 1 else remaining[0]


class ModelServer:
    """`script` and `usage` (tokens in and out, for every reply) can be changed while it runs."""

    def __init__(self, script=None, usage=(1_000, 100)):
        self.script = script or in_turn({"ready": True})
        self.usage = usage
        self.requests = []
        self.stopping = threading.Event()
        self._http = _Listener(("127.0.0.1", 0), _Handler)
        self._http.stand_in = self
        self.port = self._http.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.stopping.set()
        self._http.shutdown()
        self._http.server_close()

    def address(self, provider):
        return self.url if provider == "anthropic" else f"{self.url}/v1"

    def environment(self, provider="openai", name=None):
        """The variables that make this the operator's model."""
        return {
            "TRADEHELM_MODEL": f"{provider}:{name or NAMES.get(provider, 'stand-in')}",
            f"{provider.upper()}_API_KEY": API_KEY,
            f"{provider.upper()}_BASE_URL": self.address(provider),
        }

    def become_default(self, monkeypatch, provider="openai", name=None):
        """The same, in this process."""
        for variable, value in self.environment(provider, name).items():
            monkeypatch.setenv(variable, value)


class _Listener(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        server = self.server.stand_in
        path = self.path.partition("?")[0]
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if path not in _FORMATS:
            self._fail(Status(404, f"No route {path}."))
            return
        read, write = _FORMATS[path]
        system, prompt, schema = read(body)
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(path, headers, body, system, prompt, schema or _schema_within(system))
        server.requests.append(request)
        _answering.request = request
        reply = server.script(system, prompt, request.schema)
        if reply is TIMEOUT:
            server.stopping.wait()
        elif isinstance(reply, Status):
            self._fail(reply)
        elif reply is not HANG_UP:
            listed = reply if isinstance(reply, list) else [reply]
            calls = [each for each in listed if isinstance(each, ToolCall)]
            text = "" if calls else _text_of(reply)
            payload = write(body["model"], text, calls, isinstance(reply, CutOff), *server.usage)
            self._send(200, json.dumps(payload).encode())

    def _fail(self, status):
        error = {"type": "error", "error": {"type": "api_error", "message": status.message}}
        self._send(status.code, status.body or json.dumps(error).encode(), status.headers)

    def _send(self, code, body, headers=None):
        with suppress(ConnectionError):
            self.send_response(code)
            usual = {"content-type": "application/json", "content-length": len(body)}
            for name, value in (usual | (headers or {})).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)


def _text_of(reply):
    if isinstance(reply, CutOff):
        return reply.text
    if hasattr(reply, "model_dump_json"):
        return reply.model_dump_json()
    return reply if isinstance(reply, str) else json.dumps(reply)


def _schema_within(system):
    rest = system.rpartition(_SCHEMA_FOLLOWS)[2].strip()
    return json.JSONDecoder().raw_decode(rest)[0] if _SCHEMA_FOLLOWS in system else None


def _plain(content):
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if "text" in part)


def _results_in(message):
    if message.get("role") == "tool":
        return [_plain(message["content"])]
    if message.get("type") == "function_call_output":
        return [_plain(message["output"])]
    parts = message["content"] if isinstance(message.get("content"), list) else []
    return [_plain(part["content"]) for part in parts if part["type"] == "tool_result"]


def _said_by(messages, *roles):
    said = (_plain(each["content"]) for each in messages if each.get("role") in roles)
    return "\n".join(filter(None, said))


def _read_messages(body):
    schema = body.get("output_config", {}).get("format", {}).get("schema")
    return _plain(body.get("system", "")), _said_by(body["messages"], "user"), schema


def _write_message(model, text, calls, cut_off, tokens_in, tokens_out):
    uses = [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in calls]
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": uses or [{"type": "text", "text": text}],
        "stop_reason": "max_tokens" if cut_off else "tool_use" if calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": tokens_in, "output_tokens": tokens_out},
    }


def _read_chat(body):
    messages = body["messages"]
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
    return _said_by(messages, "system", "developer"), _said_by(messages, "user"), schema


def _write_chat(model, text, calls, cut_off, tokens_in, tokens_out):
    message = {"role": "assistant", "content": text}
    if calls:
        message["content"] = None
        message["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.text}}
            for c in calls
        ]
    reason = "length" if cut_off else "tool_calls" if calls else "stop"
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": tokens_in,
            "completion_tokens": tokens_out,
            "total_tokens": tokens_in + tokens_out,
        },
    }


def _read_responses(body):
    system = body.get("instructions") or _said_by(body["input"], "system", "developer")
    schema = body.get("text", {}).get("format", {}).get("schema")
    return system, _said_by(body["input"], "user"), schema


def _write_response(model, text, calls, cut_off, tokens_in, tokens_out):
    status = "incomplete" if cut_off else "completed"
    content = [{"type": "output_text", "text": text, "annotations": []}]
    message = {"id": "msg_1", "type": "message", "role": "assistant", "status": status}
    uses = [
        {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": c.text}
        for c in calls
    ]
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": model,
        "status": status,
        "incomplete_details": {"reason": "max_output_tokens"} if cut_off else None,
        "output": uses or [message | {"content": content}],
        "parallel_tool_calls": False,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": tokens_in,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": tokens_out,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": tokens_in + tokens_out,
        },
    }


_FORMATS = {
    "/v1/messages": (_read_messages, _write_message),
    "/v1/chat/completions": (_read_chat, _write_chat),
    "/v1/responses": (_read_responses, _write_response),
}
