"""The example sender, against a made-up server on loopback."""

import json
import runpy
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from makers import amb_run
from ring2_harness.api.record import record_add
from support import ROOT, audit, made_up_key

pytest.importorskip("openai")
KEY = made_up_key("sk-")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers["Authorization"], body))
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        if status is None:
            return  # hangs up
        choice = {"message": {"content": amb_run.review(-1)["text"]}, "finish_reason": "stop"}
        data = json.dumps({"choices": [choice]} if status == 200 else {"error": {"message": KEY}}).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(session, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:

        def send():
            options = ["--base-url", f"http://127.0.0.1:{server.server_port}/v1", "--workers", 1]
            arguments = ["send_batch.py", server.output, *session.folder.glob("pending/*"), *options]
            monkeypatch.setattr("sys.argv", [*map(str, arguments)])
            runpy.run_path(str(ROOT / "docs/examples/send_batch.py"), run_name="__main__")

        server.seen, server.statuses, server.send, server.output = [], [], send, session.home / "out.jsonl"
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_it_finishes_a_recording_through_failures_and_a_restart(session, server):
    requests = session.start("verifier")
    server.statuses += [503, None]
    server.send()
    assert server.seen == [("/v1/chat/completions", f"Bearer {KEY}", r["body"]) for r in requests]
    with server.output.open("a") as file:
        file.write('{"custom_id": "cut sh')
    server.send()
    assert len(server.seen) == 3
    assert sum(record_add(session.folder, server.output)["pending"].values()) == 2
    server.send()
    assert record_add(session.folder, server.output)["calls"] == {"answered": 3, "failed": 0}
    assert audit(session.folder)["status"] == "PASS"
    assert KEY not in server.output.read_text()


def test_a_wrong_key_stops_it_and_fails_no_request(session, server):
    session.start("verifier")
    server.statuses += [401] * 3
    with pytest.raises(SystemExit, match="401"):
        server.send()
    assert server.output.read_bytes() == b""
