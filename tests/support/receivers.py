"""Loopback stand-ins for the chat services, and a real SMTP server. They check what the real ones check."""

import base64
import email
import email.policy
import hashlib
import hmac
import json
import socket
import ssl
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.waiting import free_port, until

TOKEN = "token-4f9a1c77e2"
SECRET = "SEC0a1b2c3d4e5f"
PASSWORD = "mail-pass-81d2"


class Authority:
    def __init__(self, folder, host="127.0.0.1"):
        authority = trustme.CA()
        self.file = folder / "ca.pem"
        authority.cert_pem.write_to_path(self.file)
        self.server_context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(host).configure_cert(self.server_context)


def _base64_hmac(key, message):
    return base64.b64encode(hmac.new(key.encode(), message.encode(), hashlib.sha256).digest()).decode()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, reply, headers = self.server.bot.take(self.path, self.headers, body)
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Bot:
    """Set `answer` to (status, body, headers) to answer that and take nothing."""

    def __init__(self, folder, name, service="webhook", authority=None):
        self.name, self.service, self.authority = name, service, authority
        self.texts, self.bodies, self.requests, self.times = [], [], [], []
        self.answer = None
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.bot = self
        if authority:
            self._server.socket = authority.server_context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' if authority else ''}://127.0.0.1:{self._server.server_port}/send?key={TOKEN}"
        self.url_file, self.secret_file = folder / f"{name}.url", folder / f"{name}.secret"
        self.url_file.write_text(self.url + "\n")
        self.secret_file.write_text(SECRET + "\n")
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def table(self, more=""):
        lines = [f"[notifiers.{self.name}]", f'service = "{self.service}"', f'url_file = "{self.url_file}"']
        if self.service != "wecom":
            lines.append(f'secret_file = "{self.secret_file}"')
        if self.authority:
            lines.append(f'ca_file = "{self.authority.file}"')
        return "\n".join([*lines, more, ""])

    def take(self, path, headers, body):
        self.requests.append(headers)
        self.times.append(time.monotonic())
        if answer := self.answer:
            return answer
        query = {name: values[0] for name, values in parse_qs(urlsplit(path).query).items()}
        fields = json.loads(body)
        code, text = getattr(self, f"_{self.service}")(query, headers, body, fields)
        code = code if query.get("key") == TOKEN else 93000
        if not code:
            self.bodies.append(fields)
            self.texts.append(text)
        if self.service == "webhook":
            return (403 if code else 204), b"", {}
        names = ("code", "msg") if self.service == "feishu" else ("errcode", "errmsg")
        return 200, dict(zip(names, (code, "not valid" if code else "ok"), strict=True)), {}

    def _webhook(self, query, headers, body, fields):
        expected = "sha256=" + hmac.new(SECRET.encode(), body, hashlib.sha256).hexdigest()
        return headers["X-Slopegate-Signature"] != expected, fields["text"]

    def _wecom(self, query, headers, body, fields):
        text = fields["text"]["content"]
        return (0 if fields["msgtype"] == "text" and len(text.encode()) <= 2048 else 40058), text

    def _dingtalk(self, query, headers, body, fields):
        stamp = query.get("timestamp", "0")
        signed = query.get("sign") == _base64_hmac(SECRET, f"{stamp}\n{SECRET}")
        good = signed and abs(int(stamp) / 1000 - time.time()) < 3600 and fields["msgtype"] == "text"
        return (0 if good else 310000), fields["text"]["content"]

    def _feishu(self, query, headers, body, fields):
        stamp = fields.get("timestamp", "0")
        signed = fields.get("sign") == _base64_hmac(f"{stamp}\n{SECRET}", "")
        good = signed and abs(int(stamp) - time.time()) < 3600 and fields["msg_type"] == "text"
        return (0 if good else 19021), fields["content"]["text"]

    def wait_for(self, words):
        return until(lambda: next((t for t in self.texts if words in t), None), lambda: (words, self.texts))

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class Dripper:
    """Begins an answer and never ends it, though never silent for long."""

    def __init__(self, opening=b"HTTP/1.1 200 OK\r\nX-Wait: "):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.callers = self.hung_up = 0
        threading.Thread(target=self._serve, args=(opening,), daemon=True).start()

    def _serve(self, opening):
        with suppress(OSError):
            while link := self._listener.accept()[0]:
                self.callers += 1
                with link, suppress(OSError):
                    link.sendall(opening)
                    while link.send(b"."):
                        time.sleep(0.05)
                self.hung_up += 1

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


class MailServer:
    """`scheme` is how it speaks. It has no mailbox for addresses that start with "nobody"."""

    def __init__(self, folder, scheme, authority):
        self.scheme, self.authority = scheme, authority
        self.mails = []
        self.password_file = folder / "mail.password"
        self.password_file.write_text(PASSWORD)
        tls = {
            # aiosmtpd counts only STARTTLS as TLS.
            "smtps": {"ssl_context": authority.server_context, "auth_require_tls": False},
            "smtp": {"tls_context": authority.server_context, "require_starttls": True},
            "smtp+plain": {"auth_require_tls": False},
        }[scheme]
        self._controller = Controller(
            self, "127.0.0.1", free_port(), ready_timeout=60, authenticator=self._log_in, **tls
        )
        self.port = self._controller.port
        self._controller.start()

    def table(self, to=("duty@example.com",), scheme=None):
        scheme = scheme or self.scheme
        login = f'username = "gateway"\npassword_file = "{self.password_file}"'
        return (
            f'[notifiers.mail]\nservice = "smtp"\nserver = "{scheme}://127.0.0.1:{self.port}"\n'
            f'sender = "k12@example.com"\nto = {json.dumps(to)}\nca_file = "{self.authority.file}"\n'
            f"{'' if scheme == 'smtp+plain' else login}\n"
        )

    def _log_in(self, server, session, envelope, mechanism, login):
        return AuthResult(
            success=(login.login, login.password) == (b"gateway", PASSWORD.encode()), handled=False
        )

    async def handle_RCPT(self, server, session, envelope, address, options):
        if not session.authenticated and self.scheme != "smtp+plain":
            return "530 log in first"
        if address.startswith("nobody"):
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(
            (envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default))
        )
        return "250 OK"

    def close(self):
        self._controller.stop()
