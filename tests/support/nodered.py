"""A real Node-RED on a free loopback port, installed from npm into the test cache on first use."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

from tests.support.waiting import PATIENCE, free_port, until

# Node-RED 5 needs Node.js 22.9, and Debian ships older ones.
VERSION = "4.1.18"
PACKAGES = (f"node-red@{VERSION}", "node-red-node-serialport@2.0.3")


def _program(name):
    path = shutil.which(name)
    assert path, f"{name} is missing: sudo apt-get install nodejs npm"
    return path


def install():
    """The folder that holds Node-RED's `node_modules`."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "slopegate-tests"
    folder = cache / f"node-red-{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    finished = folder / "installed"
    with FileLock(folder / "install.lock"):
        if not finished.exists():
            options = ["--no-audit", "--no-fund", "--no-update-notifier", "--ignore-scripts"]
            subprocess.run([_program("npm"), "install", "--prefix", folder, *options, *PACKAGES], check=True)
            finished.touch()
    return folder


class NodeRed:
    """Runs `flow`, a list of nodes. The editor and telemetry are off."""

    def __init__(self, folder, flow, env=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self._env = {**os.environ, **(env or {})}
        self._modules = install() / "node_modules"
        settings = {
            "uiHost": "127.0.0.1",
            "uiPort": self.port,
            "flowFile": "flows.json",
            "httpAdminRoot": False,
            "credentialSecret": False,
            "telemetry": {"enabled": False, "updateNotification": False},
            "externalModules": {"autoInstall": False},
        }
        (folder / "settings.js").write_text(f"module.exports = {json.dumps(settings)}\n")
        (folder / "flows.json").write_text(json.dumps(flow))

    def launch(self):
        """Start the process and return at once."""
        command = [_program("node"), self._modules / "node-red/red.js", "--no-telemetry"]
        with (self.folder / "node-red.log").open("w") as log:
            self.process = subprocess.Popen(
                [*command, "--userDir", self.folder, "--settings", self.folder / "settings.js"],
                stdout=log,
                stderr=log,
                env=self._env,
            )
        return self

    def start(self):
        self.launch()
        until(lambda: "Started flows" in self.log(), self.log, 3 * PATIENCE)
        return self

    def log(self):
        return (self.folder / "node-red.log").read_text()

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()
