"""A web server on the loopback interface that misbehaves on request."""

import re
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Server(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.requests = self.sent = 0
        self.ranges = True
        self.status = lambda request: None  # to answer with, in place of the file
        self.allowance = lambda: 1 << 40  # bytes of a body before the line drops


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, path = self.server, self.server.folder / self.path.lstrip("/")
        server.requests += 1
        if status := server.status(server.requests) or (not path.exists() and 404):
            self.send_error(status)
            return
        size, wanted = (
            path.stat().st_size,
            re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"]),
        )
        first, last = map(int, wanted.groups()) if server.ranges else (0, size - 1)
        with path.open("rb") as file:
            file.seek(first)
            body = file.read(min(last + 1 - first, max(server.allowance(), 0)))
        server.sent += len(body)  # first, as a client may stop at the headers
        self.send_response(206 if server.ranges else 200)
        if server.ranges:
            self.send_header("Content-Range", f"bytes {first}-{last}/{size}")
        self.send_header("Content-Length", last + 1 - first)
        self.send_header("ETag", path.stat().st_mtime_ns)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)

    def log_message(self, *message):
        pass
