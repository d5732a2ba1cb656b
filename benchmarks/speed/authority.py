"""A timestamp authority on this machine, made of openssl. The tests of `timestamp` use it too."""

import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
_CONFIG = """
[tsa]
default_tsa = own
[own]
serial = serial
signer_cert = tsa.pem
signer_key = tsa.key
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256, sha512
ess_cert_id_alg = sha256
[stamping]
extendedKeyUsage = critical, timeStamping
keyUsage = critical, digitalSignature
"""


def make_authority(folder: Path, subject: str = "/CN=Authority", new_key: str = NEW_KEY) -> None:
    """Its root certificate is root.pem."""
    (folder / "tsa.cnf").write_text(_CONFIG)
    script = f"""
        openssl req -x509 {NEW_KEY} -subj /CN=R -keyout root.key -out root.pem
        openssl req {new_key} -subj "{subject}" -keyout tsa.key -out tsa.csr
        openssl x509 -req -in tsa.csr -CA root.pem -CAkey root.key -extfile tsa.cnf -extensions stamping -out tsa.pem
        echo 01 > serial
    """
    subprocess.run(["sh", "-ec", script], cwd=folder, capture_output=True, check=True)


def reply_to(query: bytes, folder: Path, *options: str) -> bytes:
    (folder / "query").write_bytes(query)
    command = ["openssl", "ts", "-reply", "-config", "tsa.cnf", "-queryfile", "query", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout


@contextmanager
def serving_authority(folder: Path) -> Iterator[str]:
    """Makes one in the folder, and gives its address on loopback."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            token = reply_to(self.rfile.read(int(self.headers["Content-Length"])), folder)
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(token)

    make_authority(folder)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
