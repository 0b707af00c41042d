"""Headless Chromium, driven over its DevTools pipe. It is told to resolve no host."""

import base64
import itertools
import json
import os
import signal
import subprocess
from contextlib import contextmanager

from support.programs import require_program

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-sandbox",  # it will not start as root otherwise
    "--no-first-run",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-breakpad",
    "--disable-extensions",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Browser:
    """One tab."""

    def __init__(self, process):
        self.process = process
        self.ids = itertools.count(1)
        self.received = b""
        self.events = []
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.received:
            more = self.process.stdout.read1(1 << 20)
            assert more, "Chromium has exited"
            self.received += more
        text, _, self.received = self.received.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        assert message.get("method") != "Page.javascriptDialogOpening", "a script opened a dialog"
        return message

    def call(self, method, **parameters):
        request = {"id": next(self.ids), "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != request["id"]:
            pass
        assert "error" not in message, message["error"]
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def load(self, url):
        self.events.clear()
        self.call("Page.navigate", url=url)
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def open(self, path, fragment="", width=1280, height=900, scheme="light", scale=1, scripts=True):
        self.load("about:blank")
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=scale,
            mobile=False,
        )
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.load(path.as_uri() + fragment)
        if scripts:
            self.evaluate(TWO_FRAMES)

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply["result"].get("description")
        return reply["result"].get("value")

    def each(self, selector, expression):
        """The expression's value for each matching `node`."""
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(node => {expression})"
        )

    def texts(self, selector):
        return self.each(selector, "node.textContent")

    def click(self, selector):
        """With the mouse, so that an element which is hidden or covered does not respond."""
        point = self.evaluate(
            f"{{const node = document.querySelector({json.dumps(selector)});"
            "node.scrollIntoView({block: 'center'}); const box = node.getClientRects()[0];"
            "({x: box.x + box.width / 2, y: box.y + box.height / 2})}"
        )
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **point)
        self.evaluate(TWO_FRAMES)

    def type(self, selector, text):
        self.each(selector, "(node.focus(), node.select())")
        self.call("Input.insertText", text=text)

    def screenshot(self, **options):
        return base64.b64decode(self.call("Page.captureScreenshot", **options)["data"])

    def complaints(self):
        """Exceptions, breaches of the page's policy, and any request but that for the page."""
        requests = [event["request"]["url"] for event in self.seen("Network.requestWillBeSent")]
        fetched = [url for url in requests[1:] if not url.startswith("data:")]
        return self.seen("Runtime.exceptionThrown") + self.seen("Log.entryAdded") + fetched


@contextmanager
def start_browser(home):
    require_program("chromium")
    with subprocess.Popen(
        # It reads descriptor 3 and writes 4.
        [
            "sh",
            "-c",
            'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null',
            "sh",
            *FLAGS,
            f"--user-data-dir={home}",
        ],
        env={"PATH": os.environ["PATH"], "HOME": str(home)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        try:
            yield Browser(process)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
