"""Drives headless Chromium through ChromeDriver, with the little of WebDriver that tests need."""

import base64
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

from cli_testing import TIMEOUT_SECONDS

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
BACKSPACE = "\ue003"
ENTER = "\ue007"
FLAGS = [
    "--headless",
    "--hide-scrollbars",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # The page needs no network, so the browser gets none.
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


class Browser:
    def __init__(self) -> None:
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.driver = subprocess.Popen(
            ["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True, start_new_session=True
        )
        try:
            self.start_session()
        except BaseException:
            self.close()
            raise

    def start_session(self) -> None:
        assert self.driver.stdout
        ports = (re.search(r"successfully on port (\d+)", line) for line in self.driver.stdout)
        self.url = f"http://127.0.0.1:{next(filter(None, ports))[1]}/session"
        # Chromium's sandbox refuses to run as root.
        flags = FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)
        options = {
            "binary": shutil.which("chromium"),
            "args": [*flags, f"--user-data-dir={self.profile.name}"],
        }
        requested = {"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "ALL"}}
        self.url += "/" + self.call("", capabilities={"alwaysMatch": requested})["sessionId"]

    def close(self) -> None:
        os.killpg(self.driver.pid, signal.SIGKILL)
        with self.driver:
            self.profile.cleanup()

    def call(self, command: str, **body: object) -> Any:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(self.url + command, json.dumps(body).encode(), TIMEOUT_SECONDS) as reply:
                return json.load(reply)["value"]
        except urllib.error.HTTPError as error:
            raise RuntimeError(json.load(error)["value"]["message"]) from None

    def devtools(self, command: str, **parameters: object) -> Any:
        return self.call("/goog/cdp/execute", cmd=command, params=parameters)

    def open(
        self, page: Path, fragment: str = "", width: int = 1280, scheme: str = "light"
    ) -> None:
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.devtools("Emulation.setDeviceMetricsOverride", **size)
        media = [{"name": "prefers-color-scheme", "value": scheme}]
        self.devtools("Emulation.setEmulatedMedia", features=media)
        self.call("/url", url="about:blank")
        self.call("/url", url=page.as_uri() + fragment)

    def evaluate(self, expression: str, *arguments: object) -> Any:
        return self.call("/execute/sync", script=f"return {expression}", args=arguments)

    def visible(self, selector: str, attribute: str = "innerText") -> list[Any]:
        """That attribute of each matching element that a user can see."""
        shown = "[...document.querySelectorAll(arguments[0])].filter((e) => e.checkVisibility())"
        return list(self.evaluate(f"{shown}.map((e) => e[arguments[1]])", selector, attribute))

    def element(self, selector: str) -> str:
        return f"/element/{self.call('/element', using='css selector', value=selector)[ELEMENT]}"

    def click(self, selector: str) -> None:
        self.call(self.element(selector) + "/click")

    def type(self, selector: str, keys: str) -> None:
        self.call(self.element(selector) + "/value", text=keys)

    def console(self) -> list[str]:
        """What has been logged since the last call, errors and refused requests included."""
        return [entry["message"] for entry in self.call("/se/log", type="browser")]

    def screenshot(self) -> bytes:
        page = self.devtools("Page.getLayoutMetrics")["cssContentSize"] | {"scale": 1}
        picture = self.devtools("Page.captureScreenshot", clip=page, captureBeyondViewport=True)
        return base64.b64decode(picture["data"])
