"""A stand-in for a language model's server, on loopback, and texts for it to judge."""

import json
import math
import random
import re
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY, MODEL = "sk-not-a-real-key", "stand-in"
_ANIMALS = "flea ant bee mouse frog rat cat fox dog sheep horse cow rhino elephant whale".split()  # noqa: SIM905
_SCENES = ["A {} sleeps.", "I saw a {} today.", "The {} was hungry.", "Look, a {}!"]
SIZES = {each.format(name): size for size, name in enumerate(_ANIMALS) for each in _SCENES}
"""Sixty texts, and how large each one's animal is."""


class ChatServer(ThreadingHTTPServer):
    """It prefers the text of higher `worth`. `faults` gives the share of calls that go each way."""

    request_queue_size = 128

    def __init__(self, worth=SIZES, *, seconds=0.0, faults=None, lean=0.0, logprobs=True):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.worth, self.seconds, self.faults = worth, seconds, faults or {}
        self.lean, self.logprobs, self.rng = lean, logprobs, random.Random(0)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.lock, self.counts, self.answered = threading.Lock(), Counter(), []
        self.requests, self.n_busy, self.most_busy = [], 0, 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that has given up is no fault of the stand-in's."""

    def reply(self, key, request):
        self.requests.append(request)
        if key != f"Bearer {KEY}":
            return 401, {"error": {"message": f"Incorrect API key:\n{key}"}}
        if request["model"] != MODEL:
            return 404, {"error": {"message": "no such model"}}
        if self.logprobs == "refused" and "logprobs" in request:
            return 400, {"error": {"message": "Unsupported parameter: 'logprobs'"}}
        shares = self.faults | {"answer": 1 - sum(self.faults.values())}
        self.counts[kind := self.rng.choices(list(shares), shares.values())[0]] += 1
        if isinstance(kind, int):
            return kind, {"error": {"message": "try later"}}
        if kind == "page":
            return 200, "<html>Sign in to this network</html>"
        choice = {"message": {"content": "A fine question! Both have merit."}}
        if kind == "answer":
            shown = re.findall(
                r"<text_[AB] \w+>\n(.*?)\n</", request["messages"][0]["content"], re.S
            )
            self.answered.append(tuple(shown))
            lead = self.worth[shown[0]] - self.worth[shown[1]] + self.lean
            choice = self._choice(1 / (1 + math.exp(-lead)))
        return 200, {"choices": [choice], "usage": {"prompt_tokens": 50, "completion_tokens": 1}}

    def _choice(self, chance):
        if self.logprobs is not True:
            return {"message": {"content": "AB"[self.rng.random() > chance]}}
        tops = [
            {"token": token, "logprob": math.log(max(each, 1e-300) * 0.9)}
            for token, each in (("A", chance), ("B", 1 - chance))
        ]
        written = tops[chance < 0.5] | {"top_logprobs": tops}
        return {"message": {"content": written["token"]}, "logprobs": {"content": [written]}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with server.lock:
            status, body = server.reply(self.headers["authorization"], request)
            server.n_busy += 1
            server.most_busy = max(server.most_busy, server.n_busy)
        time.sleep(server.seconds)
        with server.lock:
            server.n_busy -= 1
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header(
            "content-type", "text/html" if isinstance(body, str) else "application/json"
        )
        self.send_header("content-length", len(content))
        self.send_header("retry-after-ms", 5)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
