"""Runs the manual's examples. `make manual` writes their outputs and pictures into it.

A `python` block prints what the `text` block straight after it shows. In a `console` block, each
line after a `$` is a command, and its output follows. Blocks of `py` and `sh` are not run.
"""

import contextlib
import io
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import pandas as pd

from pairlearn._cli import main
from servers import Server
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PICTURES = ROOT / "docs" / "pictures"
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.S | re.M)


def _printed(run, *arguments):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        run(*arguments)
    return "".join(f"{line.rstrip()}\n" for line in text.getvalue().splitlines())


def _command(line):
    match shlex.split(line, comments=True):
        case ["head", count, name]:
            print(*Path(name).read_text("utf-8").splitlines()[: -int(count)], sep="\n")
        case ["pairlearn", *arguments]:
            assert main(arguments) == 0, line
        case _:
            raise ValueError(line)


def rerun(page):
    """Its text with the outputs of today. It runs in the current folder."""
    from matplotlib import pyplot

    names = {"__name__": "__main__"}

    def fresh(block):
        kind, code, _ = block.groups()
        if kind == "console":
            runs = (f"$ {x}\n{_printed(_command, x)}" for x in re.findall(r"^\$ (.*)", code, re.M))
            return f"```console\n{''.join(runs)}```\n"
        output = _printed(exec, compile(code, page.name, "exec"), names)
        return f"```python\n{code}```\n" + f"\n```text\n{output}```\n" * bool(output)

    with pd.option_context("display.width", 100, "display.max_columns", 20):
        text = BLOCK.sub(fresh, page.read_text("utf-8"))
    pyplot.close("all")
    return text


def screenshots():
    from playwright.sync_api import sync_playwright

    studies = {
        "question": ["flats.csv", "--prompt", "Where would you rather live?", "--questions", 20],
        "conjoint": ["levels.csv", "--levels", "--numeric", "price", "--show", "3", "--none"],
    }
    with sync_playwright() as driver:
        flags = ["--disable-background-networking"]
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        for name, arguments in studies.items():
            main(["example", arguments[0]])
            with Server(*arguments, "--seed", 0) as server:
                page = browser.new_page(viewport={"width": 820, "height": 480})
                page.goto(server.links["respondent_url"])
                page.wait_for_selector("table")
                page.screenshot(path=f"{name}.png", full_page=True)
        browser.close()


if __name__ == "__main__":
    for page in [*PAGES, None]:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            screenshots() if page is None else page.write_text(rerun(page), "utf-8")
            for picture in Path().glob("*.png"):
                shutil.copy(picture, PICTURES)
