"""A proxy in front of an MLflow server on loopback, which counts requests and can refuse them."""

import contextlib
import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Relay(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self.path.partition("?")[0])
        before, after = self.server.fault(len(self.server.requests), self.path)
        status, content = before, b'{"message": "Slow down."}'
        if not before:
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.server.to)) as on:
                on.request(self.command, self.path, body, dict(self.headers))
                response = on.getresponse()
                status, content = after or response.status, response.read()
        self.send_response(status)
        self.send_header("Retry-After", str(self.server.retry_after))
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def proxy(port, fault=lambda number, path: (None, None), retry_after=0):
    """`fault` gives a status to answer with in place of the server, or one to put on its answer."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.to, server.fault, server.requests = port, fault, []
        server.retry_after = retry_after
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
