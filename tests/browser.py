"""Real Chromium. A test file takes the fixture with `from tests.browser import browser`."""

import shutil
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect

from tests.needs import need

NODE_MODULES = Path(__file__).parents[1] / ".tools/console/node_modules"
DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 390, "height": 844}
_LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"

expect.set_options(timeout=30_000)


@pytest.fixture
async def browser():
    """Playwright's `Browser`. Each `new_page()` has cookies of its own."""
    program = need(shutil.which("chromium"), "Chromium (run .ci/console-tools)")
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(
            executable_path=program, args=[_LOOPBACK_ONLY, "--no-proxy-server"]
        ) as browser,
    ):
        yield browser


async def accessibility_faults(page):
    """What axe rates serious or critical on the page as it stands."""
    axe = NODE_MODULES / "axe-core/axe.min.js"
    need(axe.exists(), "axe-core (run .ci/console-tools)")
    await page.evaluate(axe.read_text())  # The content policy would refuse a script tag.
    found = await page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")
    return [
        f"{fault['id']}: {node['html'][:200]} {node['failureSummary']}"
        for fault in found["violations"]
        if fault["impact"] in ("serious", "critical")
        for node in fault["nodes"]
    ]
