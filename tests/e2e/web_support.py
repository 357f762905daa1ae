"""Reaching a dashboard, with and without a browser."""

import json
import os
import shutil
import tempfile
import urllib.error
import urllib.parse
import urllib.request

from support import eventually, lines_in


def secret_of(join):
    return join.removeprefix("reprise://").partition("@")[0]


def serve_with_dashboard(fleet, *words):
    """Starts the fleet's coordinator, and gives the address of its dashboard."""
    fleet.serve("--dashboard", "127.0.0.1:0", *words)
    return [line for line in lines_in(fleet.log) if "dashboard is at" in line][-1].split()[-1]


def local_dashboard(project, *words, **options):
    """Starts `reprise dashboard`, and gives its address and its secret."""
    process = project.start("dashboard", *words, **options)
    url, mark, secret = process.stdout.readline().strip().partition("#token=")
    assert mark, process.stderr.read()
    return url, secret


def fetch(url, secret=None, method="GET", headers=()):
    """Gives the status and the text."""
    request = urllib.request.Request(url, method=method, headers=dict(headers))
    if secret is not None:
        request.add_header("Authorization", f"Bearer {secret}")
    try:
        reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, None, 60)
    except urllib.error.HTTPError as refusal:
        reply = refusal
    with reply:
        return reply.status, reply.read().decode()


def ask(url, secret, question, **parameters):
    status, text = fetch(f"{url}api/{question}?{urllib.parse.urlencode(parameters)}", secret)
    assert status == 200, text
    return json.loads(text)


class Browser:
    """Headless Chromium."""

    def __init__(self):
        from selenium import webdriver
        from selenium.webdriver.chrome.service import Service

        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                     "disable-background-networking", "disable-component-update",
                     "no-proxy-server", "disable-dev-shm-usage",
                     f"user-data-dir={self.profile.name}", *["no-sandbox"] * (os.geteuid() == 0)]:
            options.add_argument(f"--{flag}")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(options=options,
                                       service=Service(shutil.which("chromedriver")))
        self.screen()

    def close(self):
        self.driver.quit()
        self.profile.cleanup()

    def screen(self, width=1280, height=900, scheme="light"):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def open(self, url, awaiting):
        self.driver.get("about:blank")
        self.driver.get(url)
        self.see(awaiting)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def see(self, text):
        eventually(lambda: text in self.text)

    @property
    def text(self):
        return self.run("return document.body.innerText")

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".map(it => it.textContent)", selector)

    def find(self, selector):
        return eventually(lambda: self.driver.find_elements("css selector", selector))[0]

    def press(self, *keys):
        for key in keys:
            self.driver.switch_to.active_element.send_keys(key)

    def plotted(self, label):
        """The values of the chart whose label holds this text, by the name of each series."""
        return eventually(lambda: self.run("""
            const canvas = [...document.querySelectorAll("canvas")]
                .find(it => it.ariaLabel.includes(arguments[0]));
            canvas?.scrollIntoView();
            const chart = canvas && Chart.getChart(canvas);
            return chart && Object.fromEntries(
                chart.data.datasets.map(it => [it.label, it.data.map(point => point.y)]));
            """, label))

    def errors(self):
        """What scripts threw and the page's policy blocked, since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE" and entry["source"] != "network"]
