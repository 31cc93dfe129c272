import os
import shutil

import pytest
from hypothesis import HealthCheck, settings
from support.server import Server
from support.study import Study

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("POLARS_MAX_THREADS", "1")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of the many jobs compiles the package again


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the fault campaign and the simulations at full length")


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not item.config.getoption("--long"):
        pytest.skip("it runs with --long")


@pytest.fixture(scope="session")
def long(request):
    return request.config.getoption("--long")


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "EVAL_", "SNAKEMAKE_")):
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    running = Server()
    yield running
    running.close()


@pytest.fixture
def empty(tmp_path, server):
    study = Study(tmp_path / "my study", server)
    study.configure()
    return study


@pytest.fixture
def study(empty):
    """Six items, three arms, and a grading scorer with two judges: 16 calls."""
    empty.dataset()
    empty.scorer()
    return empty


@pytest.fixture
def page():
    """A page in headless Chromium that fails its test on a script error or a request to anywhere."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        opened, faults = browser.new_context(offline=True).new_page(), []
        opened.on("pageerror", faults.append)
        opened.on("console", lambda message: message.type == "error" and faults.append(message.text))
        opened.on("request", lambda request: request.url.startswith(("file:", "blob:")) or faults.append(request.url))
        yield opened
        browser.close()
        assert not faults
