"""A site in a folder: its configuration, its commands and its daemon, as real processes."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

from gateway import config, control
from gateway.errors import UserError
from tests.support.waiting import PATIENCE, until

SLOPEGATE = [sys.executable, "-m", "gateway"]


def run(*arguments, status=0, env=None, **options):
    """Run the command with no site. `status=None` takes any exit status."""
    done = subprocess.run(
        [*SLOPEGATE, *map(str, arguments)],
        capture_output=True,
        text="input" not in options or isinstance(options["input"], str),
        timeout=3 * PATIENCE,
        env={**os.environ, "LANG": "C.UTF-8", "LC_ALL": "", **(env or {})},
        **options,
    )
    assert "Traceback" not in str(done.stderr), done.stderr
    assert status in (None, done.returncode), (done.returncode, done.stdout, done.stderr)
    return done


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


class Site:
    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.state_dir = folder / "state"
        self.config_file = folder / "config.toml"
        self.env = {"SLOPEGATE_MODEL_DIR": str(folder / "no-model")}
        self.daemon = None
        self.daemon_program = SLOPEGATE
        self.configure()

    def configure(self, tables="", site='timezone = "Asia/Shanghai"', site_id="k12"):
        """Write the configuration: `site` holds more keys of `[site]`, and `tables` the rest."""
        text = f'[site]\nid = "{site_id}"\nstate_dir = "{self.state_dir}"\n{site}\n{tables}\n'
        self.config_file.write_text(text, encoding="utf-8")
        return self

    @property
    def config(self):
        return config.load(self.config_file)

    def run(self, *arguments, **options):
        return run("--config", self.config_file, *arguments, env=self.env, **options)

    def json(self, *arguments, **options):
        return json_lines(self.run(*arguments, "--json", **options).stdout)

    def call(self, op, **arguments):
        return control.call(self.state_dir, op, wait=PATIENCE, **arguments)

    def status(self):
        """The daemon's own status, or None while it does not answer."""
        try:
            return self.call("status")
        except UserError:
            return None

    def wait_for_point(self, point, **fields):
        def found():
            status = self.status()
            return status if status and fields.items() <= status["points"][point].items() else None

        return until(found, lambda: f"{point} with {fields}: {self.status()}\n{self.log()}")

    def launch(self, prefix=()):
        with (self.folder / "daemon.log").open("a") as log:
            self.daemon = subprocess.Popen(
                [*prefix, *self.daemon_program, "--config", self.config_file, "run"],
                stdout=log,
                stderr=log,
                env={**os.environ, **self.env},
                start_new_session=True,
            )
        return self

    def start(self, prefix=()):
        self.launch(prefix)
        until(lambda: self.daemon.poll() is not None or self.status(), self.log)
        assert self.daemon.poll() is None, self.log()
        return self

    def log(self):
        return (self.folder / "daemon.log").read_text()

    def stop(self, how=signal.SIGTERM):
        self.daemon.send_signal(how)
        return self.daemon.wait(PATIENCE)

    def close(self):
        if self.daemon:
            with suppress(ProcessLookupError):
                os.killpg(self.daemon.pid, signal.SIGKILL)
            self.daemon.wait()
