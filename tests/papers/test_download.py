"""scikit-learn's own `fetch_openml`, with every request led to a server on loopback."""

import hashlib
import json
import socket
import threading
import urllib.request
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from rpcore.cli import main
from rpcore.errors import InputError
from rpcore.papers import images

LABELS = np.array([3, 7] * 30)
PIXELS = np.random.default_rng(0).integers(128, size=(60, 16)) + 15 * LABELS[:, None]
COLUMNS = {**{f"pixel{at}": "numeric" for at in range(16)}, "class": "{3,7}"}
ARFF = "\n".join(
    [
        "@relation mnist_784",
        *(f"@attribute {name} {kind}" for name, kind in COLUMNS.items()),
        "@data",
        *(",".join(map(str, row)) for row in np.column_stack([PIXELS, LABELS])),
    ]
).encode()
DESCRIPTION = {
    "id": "554",
    "status": "active",
    "format": "ARFF",
    "url": "https://www.openml.org/data/v1/download/1/mnist_784.arff",
    "md5_checksum": hashlib.md5(ARFF).hexdigest(),
    "description": "A few invented images.",
}
FEATURES = [
    {
        "index": str(index),
        "name": name,
        "data_type": "nominal" if name == "class" else "numeric",
        "is_target": json.dumps(name == "class"),
        "is_ignore": "false",
        "is_row_identifier": "false",
        "number_of_missing_values": "0",
    }
    for index, name in enumerate(COLUMNS)
]
ANSWERS = {
    "/list/": {"data": {"dataset": [{"did": 554, "version": 1}]}},
    "/features/": {"data_features": {"feature": FEATURES}},
    "/qualities/": {"data_qualities": {"quality": [{"name": "NumberOfInstances", "value": "60"}]}},
    "/data/554": {"data_set_description": DESCRIPTION},
}


class OpenML(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        fault, is_data = self.server.fault, self.path.endswith(".arff")
        if fault == "refuses":
            return self.send_error(503)
        if fault == "hangs":
            return self.server.ended.wait()
        body = ARFF
        if not is_data:
            body = json.dumps(next(ANSWERS[part] for part in ANSWERS if part in self.path)).encode()
        body = b"<html>Log in to use this network</html>" if fault == "is a portal" else body
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:500] if is_data and fault else body)
        return self.server.ended.wait() if is_data and fault == "stalls half way" else None

    def log_message(self, *_):
        pass


@pytest.fixture
def openml(tmp_path, monkeypatch):
    class ToLoopback(urllib.request.HTTPSHandler):
        def https_open(self, request):
            return self.do_open(
                lambda _, **options: HTTPConnection(*server.server_address, **options), request
            )

    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "cache"))
    monkeypatch.setattr(images, "MNIST_TRAINING_ROWS", 40)
    with ThreadingHTTPServer(("127.0.0.1", 0), OpenML) as server:
        server.fault, server.asked, server.ended = None, [], threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), ToLoopback)
        urllib.request.install_opener(opener)
        yield server
        urllib.request.install_opener(None)
        server.ended.set()
        server.shutdown()


def test_a_download_is_split_in_its_own_order_and_kept(openml):
    found = images.obtain(None, download=True)
    np.testing.assert_allclose(found.test.X, PIXELS[40:] / 255)
    assert found.train.classes == ("3", "7")
    openml.fault = "refuses"
    np.testing.assert_array_equal(images.obtain(None, download=True).train.X, found.train.X)


def test_reproduce_runs_on_what_it_downloads(openml, tmp_path, capsys):
    assert main(["reproduce", "rtdr-mnist", "--download", "--out", str(tmp_path / "out")]) == 0
    assert "OpenML's mnist_784, with 40 training images" in capsys.readouterr().out
    assert (tmp_path / "out" / "scores.csv").exists()


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize(
    "fault", ["refuses", "hangs", "stalls half way", "breaks off", "is a portal"]
)
def test_a_failed_download_names_the_other_ways_and_can_be_tried_again(openml, monkeypatch, fault):
    openml.fault = fault
    with monkeypatch.context() as impatient:
        impatient.setattr(images, "_SILENT_SECONDS", 0.3)
        with pytest.raises(InputError, match=r"could not be downloaded.*offline.*`data`"):
            images.obtain(None, download=True)
    assert openml.asked and socket.getdefaulttimeout() is None
    openml.fault = None
    assert len(images.obtain(None, download=True).train.y) == 40


def test_nothing_is_downloaded_unless_asked_for(openml):
    bundled = images.obtain(None, download=False)
    assert "Fashion-MNIST" in bundled.train.name and not bundled.is_mnist
    assert (len(bundled.train.y), len(bundled.test.y), openml.asked) == (2400, 600, [])
