import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from sklearn.datasets import _openml

from harness.data.prepare import prepare
from harness.spec.loading import read_catalogue
from tests.helpers import prepared

CATALOGUE = read_catalogue(Path(__file__).parent)


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_catalogue_entry_loads_cleanly(name):
    result = prepare(CATALOGUE[name], Path())
    assert CATALOGUE[name].credit
    assert "rownames" not in result.data.features
    aside = [remark.text for remark in result.remarks if remark.kind == "set_aside"]
    assert all(text.endswith("is constant.") for text in aside)


def test_openml_is_fetched_once(tmp_path, monkeypatch):
    rows = "".join(f"{n * 37 % 11 / 2},{n % 3 + 1},{'ab'[n % 2]}\n" for n in range(40)) + "1,1,?\n"
    attributes = "@attribute x numeric\n@attribute code {1,2,3}\n@attribute y {a,b}"
    arff = f"@relation r\n{attributes}\n@data\n{rows}".encode()

    class Mock(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(arff if "download" in self.path else json.dumps(answers).encode())

    server = HTTPServer(("127.0.0.1", 0), Mock)
    base = f"http://127.0.0.1:{server.server_port}"
    flags = {"is_ignore": "false", "is_row_identifier": "false", "number_of_missing_values": "0"}
    answers = {
        "data_set_description": {
            **{"id": "7", "name": "r", "version": "1", "status": "active", "format": "ARFF"},
            **{"url": f"{base}/download/7", "file_id": "7", "description": ""},
            "md5_checksum": hashlib.md5(arff).hexdigest(),
        },
        "data_features": {
            "feature": [
                {"index": "0", "name": "x", "data_type": "numeric", "is_target": "false", **flags},
                {
                    "index": "1",
                    "name": "code",
                    "data_type": "nominal",
                    "is_target": "false",
                    **flags,
                },
                {"index": "2", "name": "y", "data_type": "nominal", "is_target": "true", **flags}
                | {"number_of_missing_values": "1"},
            ]
        },
    }
    for name in ("_DATA_INFO", "_DATA_FEATURES", "_DATA_QUALITIES"):
        monkeypatch.setattr(_openml, name, f"{base}/{name}/{{}}")
    monkeypatch.setattr("platformdirs.user_cache_dir", lambda _: str(tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    first = prepared(None, openml=7).data
    server.shutdown()
    server.server_close()
    assert len(first) == 40
    assert list(first.features["code"].cat.categories) == ["1", "2", "3"]
    assert prepared(None, openml=7).data.fingerprint == first.fingerprint
