"""What servers reply, in the shapes that they document, and what must follow. All on loopback."""

import json
import math

import pytest

import pairlearn as pl
from judges import KEY, MODEL, ChatServer
from pairlearn._judge.replies import message
from pairlearn.errors import OracleError, Unanswerable

SHORT, LONG = ["an ant", "a whale"], ["the ant walks on " * 600, "the whale swims on " * 600]
SKIPPED = "the pair is retired"


class Stops(str):
    """The run ends with this in its message, and the pair stays open."""


KEY_REFUSED, NO_CREDIT = Stops("refused the key"), Stops("no credit left")
NO_MODEL, NOT_SERVED, DOWN = Stops("has no model"), Stops("this account"), Stops("in a row")


def says(content, finish_reason="stop", *, logprobs=None, read=50):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    if logprobs is not None:
        top = [{"token": token, "logprob": each} for token, each in logprobs.items()]
        choice["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": read, "completion_tokens": 1}}


def openai(status, message, code=None, param=None):
    error = {"message": message, "type": "invalid_request_error", "param": param, "code": code}
    return status, {"error": error}


def gemini(status, message, name="INVALID_ARGUMENT"):
    return status, [{"error": {"code": status, "message": message, "status": name}}]


def anthropic(status, message, kind="invalid_request_error"):
    return status, {"type": "error", "error": {"type": kind, "message": message}}


def vllm(status, message):
    return status, {
        "object": "error",
        "message": message,
        "type": "BadRequestError",
        "code": status,
    }


def ollama(status, message):
    return status, {"error": {"message": message, "type": "api_error", "param": None, "code": None}}


def llama(status, message, kind):
    return status, {"error": {"code": status, "message": message, "type": kind}}


def unless_without(option, reply, then="B"):
    return lambda request: reply if option in request else says(then)


def at_first(reply):
    """The third try is answered."""
    replies = iter([reply, reply])
    return lambda _: next(replies, says("B"))


def forbids_extras(request):
    if "logprobs" not in request:
        return says("B")
    return 422, {"detail": [{"type": "extra_forbidden", "loc": ["body", "logprobs"], "msg": "No"}]}


def echoes(request):
    return 422, {"detail": [{"loc": ["body"], "msg": "Invalid", "input": request}]}


def reads_at_most(context, kept=None):
    """A token for every three characters. What is too long is cut in silence."""

    def reply(request):
        n_tokens = len(request["messages"][0]["content"]) // 3
        return says("B", read=n_tokens if n_tokens <= context else kept or context)

    return reply


def reads_few(request):
    return says("B", read=len(request["messages"][0]["content"]) // 8)


QUOTA = "You exceeded your current quota, please check your plan and billing details."
CONTEXT = "This model's maximum context length is 4096 tokens. However, you requested 5000 tokens."
THOUGHTS = "Okay, A is an ant. B is a whale.\n</think>\n\nB"
DISCUSSION = "**Text A:**\nSmall.\n\n**Text B:**\nLarge.\n\n**Answer: B**"

TABLE = {
    "openai: letter": (says("B"), "second"),
    "openai: chances": (says("B", logprobs={"B": math.log(0.6), "A": math.log(0.2)}), 0.25),
    "openai: bad key": (openai(401, f"Incorrect API key provided: {KEY}"), KEY_REFUSED),
    "openai: no quota": (openai(429, QUOTA, "insufficient_quota"), NO_CREDIT),
    "openai: region": (openai(403, "Country, region, or territory not supported"), NOT_SERVED),
    "openai: blocked": (openai(403, "This resource may violate our content policy"), NOT_SERVED),
    "openai: filter down": (at_first(openai(503, "The content filter is down")), "second"),
    "openai: no model": (openai(404, "The model does not exist", "model_not_found"), NO_MODEL),
    "openai: rate": (at_first(openai(429, "Rate limit reached", "rate_limit_exceeded")), "second"),
    "openai: lasting rate": (openai(429, "Rate limit reached", "rate_limit_exceeded"), DOWN),
    "openai: long": (openai(400, CONTEXT, "context_length_exceeded", "messages"), SKIPPED),
    "openai: over the tier": (
        openai(429, "Request too large for gpt-4o on tokens per min"),
        SKIPPED,
    ),
    "openai: flagged": (openai(400, "Invalid prompt", "invalid_prompt"), SKIPPED),
    "openai: filtered": (says("A", "content_filter"), SKIPPED),
    "openai: refusal": (says(None), SKIPPED),
    "openai: max_tokens": (
        unless_without("max_tokens", openai(400, "Unsupported parameter", param="max_tokens")),
        "second",
    ),
    "openai: temperature": (
        unless_without("temperature", openai(400, "'temperature' does not support 0")),
        "second",
    ),
    "openai: logprobs": (
        unless_without("logprobs", openai(403, "You are not allowed to request logprobs")),
        "second",
    ),
    "openai: hidden thoughts": (unless_without("max_tokens", says("", "length")), "second"),
    "gemini: bad key": (
        gemini(400, "API key not valid. Please pass a valid API key."),
        KEY_REFUSED,
    ),
    "gemini: region": (
        gemini(400, "User location is not supported for the API use.", "FAILED_PRECONDITION"),
        NOT_SERVED,
    ),
    "gemini: no model": (gemini(404, "models/x is not found", "NOT_FOUND"), NO_MODEL),
    "gemini: rate": (at_first(gemini(429, QUOTA, "RESOURCE_EXHAUSTED")), "second"),
    "gemini: rate of tokens": (
        at_first(gemini(429, "Quota exceeded for 'input token count'", "RESOURCE_EXHAUSTED")),
        "second",
    ),
    "gemini: overloaded": (
        at_first(gemini(503, "The model is overloaded", "UNAVAILABLE")),
        "second",
    ),
    "gemini: logprobs": (
        unless_without("logprobs", gemini(400, 'Unknown name "logprobs": Cannot find field.')),
        "second",
    ),
    "gemini: long": (gemini(400, "The input token count (9) exceeds the maximum (8)."), SKIPPED),
    "gemini: no reason": (gemini(400, "Request contains an invalid argument."), DOWN),
    "anthropic: bad key": (
        anthropic(401, "invalid x-api-key", "authentication_error"),
        KEY_REFUSED,
    ),
    "anthropic: balance": (anthropic(400, "Your credit balance is too low"), NO_CREDIT),
    "anthropic: cap": (anthropic(400, "You have reached your API usage limits."), NO_CREDIT),
    "anthropic: overloaded": (at_first(anthropic(529, "Overloaded", "overloaded_error")), "second"),
    "anthropic: long": (anthropic(400, "prompt is too long: 9 tokens > 8 maximum"), SKIPPED),
    "anthropic: large": (anthropic(413, "Request exceeds the size", "request_too_large"), SKIPPED),
    "vllm: bad key": ((401, {"error": "Unauthorized"}), KEY_REFUSED),
    "vllm: long": (vllm(400, f"'max_tokens' is too large: 16. {CONTEXT}"), SKIPPED),
    "vllm: logprobs": (
        unless_without("logprobs", vllm(400, "Requested sample logprobs of 5, more than allowed")),
        "second",
    ),
    "vllm: extras": (forbids_extras, "second"),
    "vllm: an echo is not the server's word": (echoes, DOWN, ["context length", "temperature"]),
    "vllm: closing tag": (
        unless_without("max_tokens", says("Okay, A", "length"), THOUGHTS),
        "second",
    ),
    "vllm: aborted": (says("A", "abort"), DOWN),
    "ollama: no model": (ollama(404, 'model "x" not found, try pulling it first'), NO_MODEL),
    "ollama: crashed": (ollama(500, "llama runner process has terminated"), DOWN),
    "ollama: no memory": (ollama(500, "out of memory: reduce the context length"), DOWN),
    "ollama: whole": (reads_at_most(8192), "second", LONG),
    "ollama: whole, in few tokens": (reads_few, "second", LONG),
    "ollama: cut": (reads_at_most(3333), SKIPPED, LONG),
    "ollama: cut a little": (reads_at_most(7168), SKIPPED, LONG),
    "ollama: cut to half": (
        reads_at_most(4096, 2050),
        SKIPPED,
        ["蟻が歩く" * 1600, "鯨が泳ぐ" * 1600],
    ),
    "ollama: no count": (says("B", read=0), "second", LONG),
    "llama.cpp: bad key": (llama(401, "Invalid API Key", "authentication_error"), KEY_REFUSED),
    "llama.cpp: loading": (at_first(llama(503, "Loading model", "unavailable_error")), "second"),
    "llama.cpp: long": (llama(400, "request (9 tokens)", "exceed_context_size_error"), SKIPPED),
    "llama.cpp: long, as a 500": (
        llama(500, "the request exceeds the available context size", "server_error"),
        SKIPPED,
    ),
    "llama.cpp: full": (
        at_first(llama(500, "Context size has been exceeded.", "server")),
        "second",
    ),
    "gateway: a page": ((200, "<html>Sign in to this network</html>"), DOWN),
    "gateway: an error under 200": ((200, {"error": {"code": 402, "message": "Pay"}}), NO_CREDIT),
    "gateway: moderation": (openai(403, "Your input was flagged for violence"), SKIPPED),
    "gateway: a flagged account": (openai(403, "Your account was flagged"), NOT_SERVED),
    "gateway: credit": (openai(402, "This needs more credits, or fewer max_tokens"), NO_CREDIT),
    "cut off": (says("A", "length"), SKIPPED),
    "talkative": (unless_without("max_tokens", says("Text A", "length"), DISCUSSION), "second"),
    "in parts": (says([{"type": "thinking", "thinking": "A"}, {"text": "B"}]), "second"),
}
for scores in [(-0.01, math.nan), (21.5, 14.0), (0.97, 0.03), (0.0, 0.0), (-3.0, -0.1), (-1, None)]:
    TABLE[f"logprobs of {scores}"] = (
        says("B", logprobs=dict(zip("BA", scores, strict=True))),
        "second",
    )
for expected, texts in {
    "first": ["A", " a.", "**A**", "Answer: A", "Text A is better.", "Text A", "Text A.\nIt wins."],
    "second": ["(B)", "Text_B", "Answer B", "<think>A?\nA</think>\nB", "B\n\nIt is a whale."],
    SKIPPED: [
        *["", "A tie", "A or B", "Both", "A\nB", "Not A", "AB", "B > A", "A is worse", "A/B"],
        *["<think>A", "I cannot.\nA", "A? B!", "A\nNo wait, B", "A\ntie", "A?"],
        *["Text A:", "**Text A:**\nIt is cold.", "### Text A\nIt is cold.", "A:\n- flat"],
        *["**Answer A:**\nIt is cold.", "### Answer A\nIt is cold.", "Let me see.\nAnswer A:"],
    ],
}.items():
    TABLE |= {repr(text): (says(text), expected) for text in texts}


@pytest.fixture(scope="module")
def server():
    with ChatServer() as server:
        yield server


@pytest.mark.parametrize("name", TABLE)
def test_what_follows_from_a_reply(name, server, tmp_path):
    reply, expected, texts = (*TABLE[name], SHORT)[:3]
    server.reply = lambda _, request: reply(request) if callable(reply) else reply
    judge = pl.oracles.language_model("Which is larger?", MODEL, server.url, KEY)
    with pl.ActiveLearner(texts, log=tmp_path / "log") as learner:
        if isinstance(expected, Stops):
            with pytest.raises(OracleError, match=expected) as caught:
                learner.run(judge, budget=1)
            assert KEY not in str(caught.value) and learner.ask() is not None
        else:
            learner.run(judge, budget=1)
    records = map(json.loads, (tmp_path / "log").read_text().splitlines())
    replies = [each for each in records if each.get("event") in ("answered", "skipped")]
    followed = [each.get("chance", each.get("outcome", SKIPPED)) for each in replies]
    assert followed == ([] if isinstance(expected, Stops) else [pytest.approx(expected)])


@pytest.mark.parametrize("lengths", [(6150, 20_000), (20_000, 6150)])
def test_a_whole_prompt_and_a_cut_one_may_have_the_same_count(server, lengths):
    server.reply = lambda _, request: reads_at_most(4096, 2050)(request)
    judge = pl.oracles.language_model("?", MODEL, server.url, KEY)
    for length in lengths * 2:
        text = "a" * (length - len(message("?", "", "b")))
        if length == 6150:
            assert judge(text, "b") == pl.Outcome.SECOND
        else:
            with pytest.raises(Unanswerable, match="only 2,050 tokens"):
                judge(text, "b")
    assert judge.calls == 6  # each is checked once
