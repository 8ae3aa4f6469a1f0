import io
import json
import zipfile

import numpy as np
import pytest


class Opened:
    """An archive taken apart, to be spoiled and packed again."""

    def __init__(self, data):
        with zipfile.ZipFile(io.BytesIO(data)) as file:
            self.entries = {name: file.read(name) for name in file.namelist()}
        self.manifest = json.loads(self.entries.pop("manifest.json"))
        self.content = self.manifest["content"]

    def array(self, name):
        return np.load(io.BytesIO(self.entries[name]), allow_pickle=False)

    def put(self, name, array):
        buffer = io.BytesIO()
        np.save(buffer, array)
        self.entries[name] = buffer.getvalue()
        return name

    def packed(self, compression=zipfile.ZIP_STORED):
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", compression) as file:
            file.writestr("manifest.json", json.dumps(self.manifest))
            for name, data in self.entries.items():
                file.writestr(name, data)
        return buffer.getvalue()


@pytest.fixture(scope="session")
def opened():
    return Opened
