"""An OpenAI-compatible server on loopback that answers, and fails, as it is told to."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.waiting import free_port


def raw(status, body, **headers):
    def respond(handler):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        handler.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(data)

    return respond


def says(text, tokens=100, **more):
    message = {"role": "assistant", "content": text, **more}
    return raw(200, {"choices": [{"message": message}], "usage": {"total_tokens": tokens}})


def calls(name, reasoning=None, **arguments):
    call = {"id": "c1", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return says(None, tool_calls=[call], reasoning_content=reasoning)


def fails(status, code, message="", **headers):
    return raw(status, {"error": {"code": code, "message": message}}, **headers)


def hangs(handler):
    handler.server.closing.wait()


def hangs_up(handler):
    handler.close_connection = True


def drips(opening):
    def respond(handler):
        handler.wfile.write(opening)
        while not handler.server.closing.wait(0.02):
            handler.wfile.write(b"\n" if opening.endswith(b"\r\n\r\n") else b"x")

    return respond


class Provider:
    def __init__(self):
        self.port = free_port()
        self.script = []
        self.requests = []
        self.keys = []
        self._server = None

    def table(self, more=""):
        return f'[cloud]\nbase_url = "http://127.0.0.1:{self.port}/v1"\nmodel = "test"\n{more}\n'

    @property
    def heard(self):
        return json.dumps(self.requests, ensure_ascii=False)

    def start(self, tls=None):
        provider = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                assert self.path == "/v1/chat/completions"
                step = provider.script.pop(0) if provider.script else says("Watch it closely.")
                provider.keys.append(self.headers["Authorization"])
                provider.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                with suppress(OSError):
                    step(self)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        self._server.closing = threading.Event()
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def close(self):
        if server := self._server:
            self._server = None
            server.closing.set()
            server.shutdown()
            server.server_close()
