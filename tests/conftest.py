import contextlib

import pytest
from hypothesis import HealthCheck, settings

from servers import Server

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PAIRLEARN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def written(tmp_path):
    def write(content, name="file.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.fixture
def serve(tmp_path):
    """Starts a server on items.csv, with this content."""
    with contextlib.ExitStack() as servers:

        def start(content, *flags, **options):
            (tmp_path / "items.csv").write_text(content, "utf-8")
            log = tmp_path / "log.jsonl"
            return servers.enter_context(
                Server(tmp_path / "items.csv", "--log", log, *flags, **options)
            )

        yield start
