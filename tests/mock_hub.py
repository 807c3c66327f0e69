"""As much of the Hugging Face hub as a download needs, on the loopback address, with faults to order."""

import hashlib
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HOST, COMMIT = "127.0.0.1", "c0ffee" * 6 + "0000"
CUT_OFF = "cut off"


class Hub(ThreadingHTTPServer):
    """Holds one model. `fault` is a status or CUT_OFF, for the addresses that contain `faulty`."""

    def __init__(self, name, files):
        super().__init__((HOST, 0), Handler)
        self.name, self.files, self.requests = name, files, []
        self.fault, self.faulty = None, ""
        self.address = f"http://{HOST}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def content_at(self, path):
        if path.startswith(f"/api/models/{self.name}/tree/"):
            listing = [
                {"type": "file", "path": name, "size": len(own), "oid": hash_of(own)}
                for name, own in self.files.items()
            ]
            return json.dumps(listing).encode()
        if path.startswith(f"/api/models/{self.name}"):
            return json.dumps({"id": self.name, "sha": COMMIT}).encode()
        return self.files.get(path.removeprefix(f"/{self.name}/resolve/{COMMIT}/"))


def hash_of(content):
    return hashlib.sha1(content).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        hub = self.server
        hub.requests.append((self.command, self.path, dict(self.headers)))
        content = hub.content_at(self.path.partition("?")[0])
        fault = hub.fault if hub.faulty in self.path else None
        status = fault if isinstance(fault, int) else 404 if content is None else 200
        content = content if status == 200 else b""
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", f'"{hash_of(content)}"')
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command != "HEAD":
            with suppress(ConnectionError):  # a client with a full disk stops listening
                self.wfile.write(content[: len(content) // 2] if fault == CUT_OFF else content)

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass
