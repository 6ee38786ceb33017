"""A stand-in for Hugging Face's hub on this machine. As the real one does, it sends large files to a second server."""

import contextlib
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

COMMIT = "c0" * 20


class Hub:
    def __init__(self):
        self.models = {}  # folders, by name
        self.requests = []  # (server, path, headers)
        self.token = None  # that it demands
        self.listing = {}  # what overrides its replies' fields
        self.etag = None
        self.send = lambda data: data  # what it sends of a large file
        self.honours_ranges = True

    def downloaded(self):
        return {path.split("/", 5)[5] for server, path, _ in self.requests if server == "hub" and "/resolve/" in path}

    def answer(self, server, path, headers):
        """Gives the status, the headers and the body."""
        self.requests.append((server, path, headers))
        match = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)/(revision|resolve)/[^/]+/?(.*)", path)
        if server == "hub" and self.token and headers["Authorization"] != f"Bearer {self.token}":
            return 401, {}, b""
        if not match or match[1] not in self.models or not (file := self.models[match[1]] / match[3]).exists():
            return 404, {}, b""
        if match[2] == "revision":
            names = [{"rfilename": str(path.relative_to(file))} for path in file.rglob("*") if path.is_file()]
            return 200, {}, json.dumps({"id": match[1], "sha": COMMIT, "siblings": names} | self.listing).encode()
        data = file.read_bytes()
        is_large = file.suffix == ".safetensors"
        etag = self.etag or hashlib.new("sha256" if is_large else "sha1", data).hexdigest()
        if server == "hub" and is_large:
            linked = {"X-Linked-Etag": f'"{etag}"', "X-Linked-Size": len(data), "X-Repo-Commit": COMMIT}
            return 302, linked | {"Location": self.storage + path}, b""
        start = int(headers["Range"][6:-1]) if headers["Range"] and self.honours_ranges else 0
        reply = {"ETag": f'"{"0" * 64 if is_large else etag}"', "X-Repo-Commit": COMMIT}
        reply["Content-Length"] = len(data) - start
        if start:
            reply["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
        return 206 if start else 200, reply, self.send(data[start:]) if is_large else data[start:]

    @contextlib.contextmanager
    def serving(self, name):
        hub = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if (name, self.command) == ("storage", "HEAD"):  # its links are signed for GET
                    hub.requests.append(("storage HEAD", self.path, self.headers))
                    return self.send_error(403)
                status, headers, body = hub.answer(name, unquote(urlsplit(self.path).path), self.headers)
                if self.command == "GET":  # as some mirrors do
                    headers = {key: value for key, value in headers.items() if "etag" not in key.lower()}
                self.send_response(status)
                for key, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(key, value)
                self.end_headers()
                with contextlib.suppress(ConnectionError):
                    self.wfile.write(body if self.command == "GET" else b"")

            do_HEAD = do_GET

            def log_message(self, *_):
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            yield f"http://127.0.0.1:{server.server_port}"
            server.shutdown()
