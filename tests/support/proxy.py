"""An HTTP proxy on loopback that notes each request, and fails those that a test chooses."""

import http.client
import threading
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        length = int(self.headers.get("Content-Length", 0))
        if len(body := self.rfile.read(length)) < length:  # The caller was killed.
            self.close_connection = True
            return
        fault = self.server.fault(self.command, unquote(self.path))
        self.close_connection = fault in ("drop", "cut", "lose")
        self.server.headers.append(self.headers)
        if fault == "throttle" or isinstance(fault, tuple):
            status, code = (503, "SlowDown") if fault == "throttle" else fault
            self._answer(status, [], f"<Error><Code>{code}</Code><Message>Scripted.</Message></Error>".encode())
        elif fault != "drop":
            with closing(http.client.HTTPConnection(self.server.target)) as upstream:
                headers = {name: value for name, value in self.headers.items() if name != "Expect"}
                upstream.request(self.command, self.path, body, headers)
                reply = upstream.getresponse()
                self.server.requests.append((self.command, unquote(self.path)))
                if fault != "lose":
                    self._answer(reply.status, reply.getheaders(), reply.read(), is_cut=fault == "cut")

    do_PUT = do_POST = do_DELETE = do_GET

    def _answer(self, status, headers, body, is_cut=False):
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in ("content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if is_cut else body)

    def handle(self):
        with suppress(ConnectionError):
            super().handle()


@contextmanager
def proxy_to(url):
    """Its `fault` takes a method and a path, and gives None, or one of:

    `throttle` and `drop`, which do not pass the request on; `cut` and `lose`, which spoil half or all of the reply.
    A status and a code are answered as S3's error.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False) as server:
        server.request_queue_size = 128
        server.server_bind()
        server.server_activate()
        server.target, server.url = url.removeprefix("http://"), f"http://127.0.0.1:{server.server_port}"
        server.requests, server.headers, server.fault = [], [], lambda method, path: None
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
