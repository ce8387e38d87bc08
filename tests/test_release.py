"""What must hold of the package as it is shipped."""

import os
import subprocess
import sys
import tomllib

import pytest

from support import ROOT


def test_the_licences_are_those_of_the_locked_crates():
    """If not, run `make licences`. Where a crate ships no text, copy in its repository's."""
    locked = tomllib.loads((ROOT / "Cargo.lock").read_text("utf-8"))["package"]
    shipped = tomllib.loads((ROOT / "LICENSES-CRATES.toml").read_text("utf-8"))
    crates = {
        (each["package_name"], each["package_version"]) for each in shipped["third_party_libraries"]
    }
    assert crates <= {(each["name"], each["version"]) for each in locked}
    assert "NOT FOUND" not in repr(shipped)
    for manifest in ROOT.glob("rust/*/Cargo.toml"):
        direct = tomllib.loads(manifest.read_text("utf-8"))["dependencies"].keys()
        assert direct - {"pairlearn-core"} <= {name for name, _ in crates}


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_a_short_run_of_the_fuzzer():
    run = subprocess.run(
        [sys.executable, ROOT / "tests" / "fuzz.py", "0", "450"],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        text=True,
    )
    assert run.stdout == "0 findings\n"
