"""The least that a server can do for an answer and a question: sync a line, and reply twice."""

import json
import os
import socket
import sys

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route


def main(path: str) -> None:
    log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    async def question(_: Request) -> JSONResponse:
        return JSONResponse({"number": 1, "first": {"label": "0"}, "second": {"label": "1"}})

    async def answer(request: Request) -> JSONResponse:
        os.write(log, await request.body() + b"\n")
        os.fsync(log)
        return JSONResponse({"saved": True})

    app = Starlette(
        routes=[Route("/api/question", question), Route("/api/answer", answer, methods=["POST"])]
    )
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(json.dumps({"url": f"http://127.0.0.1:{listener.getsockname()[1]}"}), flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])


if __name__ == "__main__":
    main(sys.argv[1])
