"""A loopback server that speaks the Messages API as a script tells it to. No model is behind it."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DUMMY_KEY = "dummy-key-for-the-loopback-server"
DROP = object()
"""Close the connection without a reply."""


@dataclass
class Raw:
    status: int
    body: str
    headers: dict = field(default_factory=dict)


@dataclass
class Says:
    """A message. `content` that is not text is sent as JSON."""

    content: object
    stop_reason: str = "end_turn"


def api_error(status, type, message="scripted failure", **headers):
    body = json.dumps({"type": "error", "error": {"type": type, "message": message}})
    return Raw(status, body, {name.replace("_", "-"): value for name, value in headers.items()})


class MessagesServer(ThreadingHTTPServer):
    """Use it in `with`. `script(request)` gives a Says, a Raw or DROP; `requests` holds each request's JSON."""

    def __init__(self, script=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def texts(self):
        return [request["messages"][-1]["content"] for request in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        if self.headers["authorization"] != f"Bearer {DUMMY_KEY}":
            reply = api_error(401, "authentication_error", "unknown key")
        elif (reply := self.server.script(request)) is DROP:
            return
        if isinstance(reply, Says):
            reply = Raw(200, json.dumps(_message(request, reply)))
        body = reply.body.encode()
        with suppress(ConnectionError):  # A test may have killed the client.
            self.send_response(reply.status)
            headers = {"content-type": "application/json", "content-length": len(body)} | reply.headers
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def _message(request, says):
    text = says.content if isinstance(says.content, str) else json.dumps(says.content)
    return {
        "id": "msg_scripted",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [{"type": "text", "text": text}],
        "stop_reason": says.stop_reason,
        "stop_sequence": None,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }
