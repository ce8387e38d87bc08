"""The server's speed beside a bare one, and what its choice of questions saves."""

import asyncio
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pairlearn as pl
from servers import Client, Server, take_part

N_ITEMS, N_PEOPLE = 100, 50


def study(folder, rng, n_attributes):
    """Writes items.csv, and returns the utilities, whose standard deviation is 2."""
    attributes = rng.normal(size=(N_ITEMS, n_attributes)).round(3)
    truth = attributes @ rng.normal(size=n_attributes) if n_attributes else rng.normal(size=N_ITEMS)
    pd.DataFrame(attributes).add_prefix("x").rename_axis("name").to_csv(folder / "items.csv")
    return 2 * truth / truth.std()


def person(truth, rng, *, is_careless=False):
    def decide(first, second):
        lead = 0 if is_careless else truth[int(first)] - truth[int(second)]
        return "first" if lead > rng.logistic() else "second"

    return decide


def waits(server, tokens, decide, n_each):
    """Seconds for each answer and next question, with everyone answering without a pause."""

    async def one(token):
        async with Client(server.port, token) as client:
            asked, found = (await client.call("/api/question")).body, []
            for _ in range(n_each):
                outcome, start = (
                    decide(asked["first"]["label"], asked["second"]["label"]),
                    time.perf_counter(),
                )
                reply = await client.call(
                    "/api/answer", {"number": asked["number"], "outcome": outcome}
                )
                asked = (await client.call("/api/question")).body
                found.append(time.perf_counter() - start)
                assert reply.status == 200
            return found

    async def everyone():
        return await asyncio.gather(*map(one, tokens))

    return np.ravel(asyncio.run(everyone()))


@pytest.mark.timed
def test_waits_and_restart(figure, tmp_path):
    rng = np.random.default_rng(0)
    decide, log = person(study(tmp_path, rng, 0), rng), tmp_path / "log"
    bare = Server(tmp_path / "bare", command=[Path(__file__).with_name("bare_server.py")])
    with bare, Server(tmp_path / "items.csv", "--log", log, "--questions", 4000) as server:
        tokens = [server.join() for _ in range(N_PEOPLE)]
        for stage, n_between in [("from the start", 1880), ("at 100,000 answers", 0)]:
            rounds = [
                [waits(each, tokens, decide, 40) for each in (server, bare)] for _ in range(3)
            ]
            ours, theirs = np.quantile(np.hstack(rounds), [0.5, 0.95], axis=1).T
            for name, a, b in zip(["median", "95th percentile"], ours, theirs, strict=True):
                figure(
                    f"serve, {stage}, {name}: {1e3 * a:.0f} ms over a bare app's",
                    a / b,
                    "x",
                    most=3,
                )
            if n_between:
                waits(server, tokens, decide, n_between)
        server.kill()
        start = time.perf_counter()
        server.start()
        assert "number" in server.call("/api/question", tokens[0]).body
        restart, start = time.perf_counter() - start, time.perf_counter()
        records = list(map(json.loads, log.read_bytes().splitlines()))
        parsing, start = time.perf_counter() - start, time.perf_counter()
        figure(
            f"serve, restart on {len(records):,} lines: {restart:.1f} s over parsing them",
            restart / parsing,
            "x",
        )
        assert server.as_owner("results").body["answers"] > 100_000
        figure("serve, the first results after that", time.perf_counter() - start, " s")


def errors(folder, seed, n_attributes, strategy, counts):
    """Kendall's distance after each count of answers. People come ten at a time, two careless."""
    rng, found, done = np.random.default_rng(seed), [], 0
    truth, flags = (
        study(folder, rng, n_attributes),
        ["--strategy", strategy, "--seed", seed, "--questions", 20],
    )
    with Server(folder / "items.csv", "--log", folder / f"{strategy}{seed}", *flags) as server:

        async def ten():
            people = (person(truth, rng, is_careless=each < 2) for each in range(10))
            await asyncio.gather(*(take_part(server, each, pause=0.005) for each in people))

        for count in counts:
            for _ in range((count - done) // 200):
                asyncio.run(ten())
            done, ranking = count, server.as_owner("results").body["ranking"]
            utilities = pd.Series(
                {int(row["label"]): row["utility"] for row in ranking}
            ).sort_index()
            found.append(pl.metrics.kendall_distance(utilities.to_numpy(), truth))
    return found


@pytest.mark.parametrize(("n_attributes", "count", "most"), [(0, 1000, 1), (5, 400, 2 / 3)])
@pytest.mark.timed  # which questions are asked depends on how fast the workers refit
def test_answers_saved(figure, tmp_path, n_attributes, count, most):
    counts, seeds = count * np.array([1, 2, 3]), range(6)
    chosen = np.mean(
        [errors(tmp_path, seed, n_attributes, "informative", [count]) for seed in seeds]
    )
    at_random = np.mean(
        [errors(tmp_path, seed, n_attributes, "random", counts) for seed in seeds], axis=0
    )
    name = f"serve, {n_attributes} attributes, {count:,} answers"
    figure(f"{name}: error {chosen:.3f} against random pairs'", at_random[0])
    # Errors fall as a power of the answers.
    slope, offset = np.polyfit(np.log(counts), np.log(at_random), 1)
    needed = np.exp((np.log(chosen) - offset) / slope)
    figure(f"{name}: as a share of the random answers for that error", count / needed, most=most)
