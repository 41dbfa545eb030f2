"""Exports captures as pages, and opens them in Debian's Chromium."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from sim import product


def export(page: Path, *arguments: object) -> Path:
    result = product.run("export", *arguments, "--format", "html", "-o", page)
    if result.status:
        raise RuntimeError(f"export failed: {result.stderr}")
    return page


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path="/usr/bin/chromium")


def open_report(browser: Browser, file: Path, trouble: list[str]) -> Page:
    """Adds to `trouble` whatever the page logs, throws or requests from now on."""
    page = browser.new_page(viewport={"width": 1280, "height": 1000}, offline=True)
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on("dialog", lambda dialog: trouble.append(dialog.message))
    local = (file.as_uri(), "data:", "blob:")
    page.on(
        "request", lambda sent: None if sent.url.startswith(local) else trouble.append(sent.url)
    )
    page.goto(file.as_uri())
    page.wait_for_selector("body[data-ready]", state="attached")
    return page
