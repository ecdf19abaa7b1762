import json
import signal
import socket
from pathlib import Path

import httpx

from tests.support.waiting import PATIENCE
from tests.web.support import POINTS, TOKEN, serving


def test_it_prints_its_address_keeps_the_token_to_itself_and_stops_cleanly(site):
    (site.folder / "token").write_text(TOKEN)
    site.configure(POINTS + '[web]\ntoken_file = "token"')
    with serving(site, "--port", "0", "--json") as server:
        url = json.loads(server.url)["url"]
        assert url.startswith("http://127.0.0.1:")
        with httpx.Client(base_url=url, trust_env=False, timeout=PATIENCE) as browser:
            assert browser.get("live").status_code == 401
            browser.post("login", data={"token": TOKEN}, headers={"Origin": url.rstrip("/")})
            assert "north slope" in browser.get("live").text
        assert TOKEN not in Path(f"/proc/{server.pid}/cmdline").read_text()
        server.send_signal(signal.SIGTERM)
        assert server.communicate(timeout=PATIENCE) == ("", "")
        assert server.returncode == 0
    assert not site.state_dir.exists()


def test_a_taken_port_and_a_bad_address_are_explained(site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in site.run("web", "--port", taken.getsockname()[1], status=1).stderr
    assert "--port" in site.run("web", "--host", "127.0.0.1:80", status=2).stderr
