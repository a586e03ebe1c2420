"""A fresh clone and a built wheel, with only the packages that requirements.txt names.

The other tests have the development tools too, which could hide a missing package. The packages
are linked from this environment rather than fetched again, and test_manage.py covers fetching.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import urllib.request
import zipfile
from importlib.metadata import distributions
from importlib.util import cache_from_source
from pathlib import Path

import pytest
from packaging.utils import canonicalize_name

from config.backups import archive
from config.environment import SOURCE_ROOT
from tests.remote import Remote
from tests.stack import Stack

pytestmark = pytest.mark.timeout(900)


def pins(file):
    """Each package's name, version and hashes."""
    text = (SOURCE_ROOT / file).read_text().replace("\\\n", "")
    found = re.findall(r"^([\w.-]+)==(\S+)(.*)", text, re.M)
    return {(name, version, *re.findall(r"sha256:\w+", rest)) for name, version, rest in found}


def new_environment(path):
    """Gives its folder of packages."""
    subprocess.run([sys._base_executable, "-m", "venv", "--without-pip", path], check=True)
    return Path(sysconfig.get_path("purelib", "venv", {"base": path}))


def link_packages(names, target):
    source = Path(sysconfig.get_path("purelib"))
    for package in distributions(path=[str(source)]):
        if canonicalize_name(package.name) not in names:
            continue
        files = {str(file) for file in package.files if ".." not in file.parts}
        for file in files | {cache_from_source(each) for each in files if each.endswith(".py")}:
            if (source / file).exists() and not (target / file).exists():
                (target / file).parent.mkdir(parents=True, exist_ok=True)
                try:
                    os.link(source / file, target / file)
                except OSError:
                    shutil.copy2(source / file, target / file)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    clone = tmp_path_factory.mktemp("fresh") / "clone"
    shutil.copytree(SOURCE_ROOT, clone, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    shutil.copy(SOURCE_ROOT / ".gitignore", clone)  # The build heeds it.
    names = {name for name, *_ in pins("requirements.txt")}
    link_packages(names | {"pip"}, new_environment(clone / ".venv"))
    return clone


def assert_a_backtest_finishes(stack):
    remote = Remote(stack)
    agent = remote.create("/api/agent-studio", {"name": "A", "template": "sma_crossover"})
    ibm = remote.get("/api/datasets")["results"][0]
    backtest = remote.create("/api/backtests", {"agent": agent["id"], "dataset": ibm["id"]})
    result = remote.wait_for(f"/api/backtests/{backtest['id']}", "done", "failed", seconds=180)
    assert (result["error"], result["bars"]) == (None, ibm["bars"])


def test_the_runtime_pins_are_among_those_installed_here():
    assert len(pins("requirements.txt")) > 100
    assert pins("requirements.txt") <= pins("requirements-dev.txt")


def test_one_command_takes_a_fresh_clone_to_a_finished_backtest(clone, tmp_path):
    with Stack(tmp_path / "home", command=[sys._base_executable, clone / "manage.py"]) as stack:
        assert_a_backtest_finishes(stack)
    assert list(clone.glob(".venv/lib/*/site-packages/celery"))
    assert not list(clone.glob(".venv/lib/*/site-packages/pytest"))


def test_a_wheel_built_from_a_git_url_works_outside_the_checkout(clone, tmp_path):
    git = ["git", "-C", clone, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in ("init -q", "add -A", "commit -q --no-gpg-sign -m All"):
        subprocess.run([*git, *step.split()], check=True)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run(
        [*pip, "wheel", "--no-deps", "-w", tmp_path, f"git+{clone.as_uri()}"], check=True
    )
    [wheel] = tmp_path.glob("*.whl")
    packages = {init.parent for init in clone.glob("*/__init__.py")} - {clone / "tests"}
    sources = {
        str(file.relative_to(clone))
        for package in packages - {clone / "benchmarks"}
        for file in package.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    with zipfile.ZipFile(wheel) as built:
        assert {name for name in built.namelist() if ".dist-info/" not in name} == sources

    site = new_environment(tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    subprocess.run([*pip, "--python", python, "install", "--no-deps", wheel], check=True)
    [dependencies] = clone.glob(".venv/lib/*/site-packages")
    (site / "dependencies.pth").write_text(str(dependencies))
    stack = Stack(tmp_path / "home", command=[python.with_name("tradehelm")], cwd=tmp_path)

    assert f"-{stack.run('--version').stdout.strip()}-" in wheel.name
    files = (site / "agents/starters/sma_crossover.py", site / "market/samples/IBM.csv")
    assert json.loads(stack.run("backtest", *files, "--json").stdout)["trades"]
    with stack:
        assert_a_backtest_finishes(stack)
        browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        page = browser.open(stack.url).read().decode()
        assets = re.findall(r'"(/static/[^"]+)"', page)
        assert assets
        assert all(browser.open(stack.url + asset).read() for asset in assets)

        checkup = stack.run("doctor", "--offline")
        assert checkup.returncode == 0, checkup.stdout
        assert "Beat is sending" in checkup.stdout
        _, keys = archive.read(Path(stack.run("backup").stdout.strip()))
        assert keys["encryption_keys"] == stack.home.encryption_keys()
