"""Servers on loopback for tests and benchmarks, and simulated people who talk to them."""

import asyncio
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor


class Server:
    """`pairlearn serve` in a process of its own. It keeps its port when it is started again."""

    def __init__(self, *arguments, command=("-m", "pairlearn", "serve"), **options):
        self._command = [sys.executable, *command, *map(str, arguments), "--json"]
        self.port, self._options = 0, options
        self.start()

    def start(self):
        command = [*self._command, "--port", str(self.port)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, **self._options)
        self.links = json.loads(self.process.stdout.readline())
        self.port = int(self.links["url"].rpartition(":")[2])

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def call(self, path, secret="", body=None):
        async def once():
            async with asyncio.timeout(120), Client(self.port, secret) as client:
                return await client.call(path, body)

        with ThreadPoolExecutor(1) as thread:  # a browser's driver has a loop in this one
            return thread.submit(asyncio.run, once()).result()

    def join(self, name=None):
        return self.call("/api/respondents", self.links["key"], {"name": name}).body["token"]

    def as_owner(self, path, body=None):
        return self.call(f"/api/{path}", self.links["owner_key"], body)


class Reply:
    def __init__(self, head, content):
        first, *lines = head.decode().strip().split("\r\n")
        self.status, self.headers = (
            int(first.split()[1]),
            dict(line.split(": ", 1) for line in lines),
        )
        self.content = content

    @property
    def body(self):
        return json.loads(self.content)


class Client:
    """One connection that is kept open. It is lean, so that a benchmark times the server."""

    def __init__(self, port, secret):
        self.port, self.secret, self._streams = port, secret, None

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        self.hang_up()

    def hang_up(self):
        if self._streams:
            self._streams[1].close()
        self._streams = None

    async def call(self, path, body=None):
        self._streams = self._streams or await asyncio.open_connection("127.0.0.1", self.port)
        reader, writer = self._streams
        content = (
            body if isinstance(body, bytes) else b"" if body is None else json.dumps(body).encode()
        )
        lines = [
            f"{'GET' if body is None else 'POST'} {path} HTTP/1.1",
            "Host: 127.0.0.1",
            f"Authorization: Bearer {self.secret}",
            f"Content-Length: {len(content)}",
        ]
        writer.write("\r\n".join([*lines, "", ""]).encode() + content)
        reply = Reply(await reader.readuntil(b"\r\n\r\n"), b"")
        reply.content = await reader.readexactly(int(reply.headers["content-length"]))
        return reply

    async def insist(self, path, body=None, patience=60):
        """Until the server is back."""
        async with asyncio.timeout(patience):
            while True:
                try:
                    return await self.call(path, body)
                except (OSError, asyncio.IncompleteReadError):
                    self.hang_up()
                    await asyncio.sleep(0.2)


async def take_part(server, decide, pause=0.0, name=None):
    """Joins, and answers with `decide(first label, second label)` to the end, which it returns."""
    async with Client(server.port, server.links["key"]) as client:
        client.secret = (await client.call("/api/respondents", {"name": name})).body["token"]
        while not (question := (await client.call("/api/question")).body).get("done"):
            await asyncio.sleep(pause)
            outcome = decide(question["first"]["label"], question["second"]["label"])
            reply = await client.call(
                "/api/answer", {"number": question["number"], "outcome": outcome}
            )
            assert reply.status == 200
    return question


def by_worth(worth):
    return lambda first, second: "first" if worth(first) > worth(second) else "second"
