"""A stand-in for a model's API. It plays a fixed script, and keeps what the client sent before each step."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

Json = dict[str, Any]


@dataclass
class Call:
    tool: str
    arguments: Json | str
    namespace: str | None = None


# Turns a tool call, or None for "I am done", into the events of one streamed answer.
Dialect = Callable[[Call | None, str], list[Json]]
DONE = "Done."


def messages(call: Call | None, key: str) -> list[Json]:
    """Anthropic's Messages API."""
    usage = {"input_tokens": 1, "output_tokens": 1}
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": DONE}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{key}", "name": call.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": "stand-in", "content": []}
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(call: Call | None, key: str) -> list[Json]:
    """OpenAI's Responses API."""
    item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": DONE}]}
    if call and isinstance(call.arguments, str):
        item = {"type": "custom_tool_call", "call_id": key, "name": call.tool, "input": call.arguments}
    elif call:
        item = {"type": "function_call", "call_id": key, "name": call.tool, "arguments": json.dumps(call.arguments)}
        item["namespace"] = call.namespace
    return [
        {"type": "response.created", "response": {"id": key}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": key}},
    ]


def generate_content(call: Call | None, key: str) -> list[Json]:
    """Google's Gemini API."""
    part = {"functionCall": {"id": key, "name": call.tool, "args": call.arguments}} if call else {"text": DONE}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def serve(dialect: Dialect, script: list[Call | None], heard: Callable[[str], None]) -> str:
    """Starts to serve on loopback, and returns the address. `heard` gets each request of the agent's loop."""
    steps = iter(script)

    class Handler(BaseHTTPRequestHandler):
        requests = 0

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            if "count" in self.path.lower():
                self.send_error(404)
                return
            # Side requests, such as for a session's title, offer no tools.
            in_loop = bool(json.loads(body).get("tools"))
            if in_loop:
                heard(body)
            Handler.requests += 1
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in dialect(next(steps, None) if in_loop else None, f"call{Handler.requests}"):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
