import asyncio
import json
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from agent_reach import AsyncClient

ROOT = Path(__file__).parents[2]
DONE = {"http": 200, "body": {"status": "succeeded", "summary": "Done."}}


@dataclass
class Request:
    method: str
    url: str
    headers: Message
    text: str


class Server(ThreadingHTTPServer):
    """Listens on loopback. `answer` gives what to do with a request, in the form of test/client/retry-cases.json."""

    request_queue_size = 64

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = answer
        self.requests = []
        self.stopped = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        text = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        request = Request(self.command, self.path, self.headers, text)
        self.server.requests.append(request)
        self.play(**self.server.answer(request))

    do_POST = do_DELETE = do_GET

    def play(self, http=200, body=None, text=None, headers=None, fault=None):
        if fault == "silence":
            self.server.stopped.wait()
        if fault in ("close", "silence"):
            return
        content = b"{" if fault else (json.dumps(body) if text is None else text).encode()
        self.send_response(http)
        for name, value in {"content-length": 1000 if fault else len(content), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
        while fault == "trickle" and not self.server.stopped.wait(0.02):
            try:
                self.wfile.write(b" ")
            except OSError:
                return

    def log_message(self, *_):
        pass


class Awaited:
    """An AsyncClient whose methods block, so that one test serves both clients."""

    def __init__(self, *args, **options):
        self.client = AsyncClient(*args, **options)
        self.runner = asyncio.Runner()

    def __getattr__(self, name):
        return lambda *args, **options: self.runner.run(getattr(self.client, name)(*args, **options))

    def close(self):
        self.aclose()
        self.runner.close()
