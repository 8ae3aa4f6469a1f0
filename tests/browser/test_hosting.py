"""The dashboard behind nginx, set up as docs/hosting.md says."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

MANUAL = (Path(__file__).parents[2] / "docs" / "hosting.md").read_text()
PUBLIC_NAME = "lab.localhost"
"""Chromium takes every such name for loopback, and the server does not know it by default."""


@contextmanager
def nginx(folder, upstream):
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not program:
        pytest.skip("nginx is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    location = re.search(r"```nginx\n(.*?)```", MANUAL, re.DOTALL)[1]
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}\n"
        f"http {{ access_log off; {' '.join(f'{kind}_temp_path {kind};' for kind in kinds)}\n"
        f"server {{ listen 127.0.0.1:{port};\n"
        f"{location.replace('http://127.0.0.1:8501', upstream)} }} }}"
    )
    command = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as process:
        try:
            while not (folder / "nginx.pid").exists():  # written once it listens
                with pytest.raises(subprocess.TimeoutExpired):
                    process.wait(0.1)
            yield port
        finally:
            process.kill()


def test_behind_nginx_under_a_sub_path(serving, browse, awkward_table, tmp_path):
    settings = dict(
        re.findall(r"export (\w+)=(\S+)", MANUAL.replace("lab.example.org", PUBLIC_NAME))
    )
    with serving(tmp_path, **settings) as (address, server), nginx(tmp_path, address) as port:
        base, requests = f"http://{PUBLIC_NAME}:{port}/rpcore/", []
        screen = browse(base.rstrip("/"))
        page = screen.page
        page.on("request", lambda request: requests.append(request.url))
        screen.open().finish()
        expect(page.locator(".js-plotly-plot")).to_have_count(4)
        assert '"recommendation"' in screen.press("Download").downloaded("Summary").read_text()

        page.goto(f"{base}data")
        page.locator("input[type=file]").first.set_input_files(awkward_table)
        expect(page.get_by_text("60 rows × 12 features")).to_be_visible()
        page.reload()
        expect(page.get_by_text("60 rows × 12 features")).to_be_visible()
        (cookie,) = [one for one in page.context.cookies() if one["name"].startswith("rpcore")]
        assert (page.url, cookie["path"], cookie["httpOnly"]) == (f"{base}data", "/rpcore", True)
        browse(base.rstrip("/")).open("data").see("the table is Tecator").miss("60 rows")
        assert {urlsplit(url).port for url in requests if url.startswith("http")} == {port}
        listening = [
            c for c in psutil.Process(server.pid).net_connections() if c.status == "LISTEN"
        ]
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}


def test_by_default_a_name_that_the_operator_did_not_give_is_refused(server, page):
    with page.expect_websocket() as opened:
        page.goto(server[0].replace("127.0.0.1", PUBLIC_NAME))
    with page.expect_console_message(lambda message: opened.value.url in message.text) as refusal:
        page.reload()
    assert "403" in refusal.value.text
