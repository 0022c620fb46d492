"""What `scripts/check-install.sh` would take a whole build to find."""

import posixpath
import re
import subprocess
import tarfile
from pathlib import Path

from conftest import ROOT

MOST_BYTES = 10_000_000
# A literal path, or the short form of `asset!`.
INCLUDED = re.compile(r'include_(?:bytes|str)!\(\s*"([^"]+)"|asset!\("([^"]+)"\)')


def cargo(*arguments: str) -> str:
    line = ["cargo", *arguments, "--locked", "--quiet"]
    return subprocess.run(line, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_each_crate_can_be_published_and_holds_what_it_includes(tmp_path: Path) -> None:
    cargo("package", "--no-verify", "--allow-dirty", f"--target-dir={tmp_path}")
    packages = list(tmp_path.glob("package/*.crate"))
    assert len(packages) == len(list(ROOT.glob("crates/*"))) - 1
    included = set()
    for package in packages:
        assert package.stat().st_size < MOST_BYTES, package.name
        with tarfile.open(package) as archive:
            names = archive.getnames()
            assert {"LICENSE-MIT", "README.md"} <= {posixpath.basename(name) for name in names}
            for name in names:
                if not name.endswith(".rs") or not (file := archive.extractfile(name)):
                    continue
                for path, asset in INCLUDED.findall(file.read().decode()):
                    wanted = posixpath.normpath(f"{name}/../{path or '../assets/' + asset}")
                    assert wanted in names, f"{name} includes a file that is not packaged"
                    included.add(posixpath.basename(wanted))
    assert {asset.name for asset in ROOT.glob("crates/*/assets/*")} <= included


def test_the_command_needs_no_python_and_shares_its_build_with_the_wheel() -> None:
    def built(*packages: str) -> set[str]:
        tree = cargo("tree", *packages, "--prefix=none", "--edges=no-dev", "--format={p} {f}")
        return {line.removesuffix(" (*)") for line in tree.splitlines() if line}

    command = built()
    assert not any(line.startswith("pyo3") for line in command)
    assert command - built("--package=etymon-python") == set()
