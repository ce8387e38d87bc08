"""Starts the installed server, and fetches its pages and all that they refer to."""

import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener


def main() -> None:
    Path("items.csv").write_text("name\ntea\ncoffee\n")
    command = [sys.executable, "-m", "pairlearn", "serve", "items.csv", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            links = json.loads(server.stdout.readline())
            headers, paths = (
                {"Authorization": f"Bearer {links['owner_key']}"},
                ["", "owner", "api/overview"],
            )
            for path in paths:
                with build_opener(ProxyHandler({})).open(
                    Request(f"{links['url']}/{path}", headers=headers)
                ) as reply:
                    names = re.findall(r'"(?:static|\.)/(\w+\.\w+)"', reply.read().decode())
                paths += {f"static/{name}" for name in names} - set(paths)
        finally:
            server.terminate()
    assert "static/media.js" in paths
    print(f"served {len(paths)} pages and files")


if __name__ == "__main__":
    main()
