"""A package index and an image registry on loopback, each with one tiny thing in it."""

import functools
import hashlib
import http.server
import io
import json
import os
import re
import subprocess
import tarfile
import threading
import zipfile
from contextlib import contextmanager

MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def publish(folder, version):
    (folder / "tiny-lib").mkdir(parents=True, exist_ok=True)
    info = f"tiny_lib-{version}.dist-info"
    with zipfile.ZipFile(folder / "tiny-lib" / f"tiny_lib-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny_lib.py", f"def main():\n    print('tiny {version}')\n")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: tiny-lib\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/entry_points.txt", "[console_scripts]\ntiny = tiny_lib:main\n")
        wheel.writestr(f"{info}/RECORD", "")


def publish_image(folder):
    """`tiny:1` holds bash and env."""
    programs, layer = ["/bin/bash", "/usr/bin/env"], io.BytesIO()
    libraries = re.findall(r"(/\S+) \(", subprocess.check_output(["ldd", *programs], text=True))
    with tarfile.open(fileobj=layer, mode="w", dereference=True) as archive:
        for path in {*programs, *libraries}:
            archive.add(path)
        archive.add("/bin/bash", "bin/sh")

    def blob(kind, data):
        name = f"sha256:{hashlib.sha256(data).hexdigest()}"
        (folder / "v2/tiny/blobs" / name).write_bytes(data)
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": name, "size": len(data)}

    for part in ("blobs", "manifests"):
        (folder / "v2/tiny" / part).mkdir(parents=True)
    files = blob("layer.v1.tar", layer.getvalue())
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine]
    config = {"architecture": architecture, "os": "linux", "rootfs": {"type": "layers", "diff_ids": [files["digest"]]}}
    manifest = {"schemaVersion": 2, "config": blob("config.v1+json", json.dumps(config).encode()), "layers": [files]}
    (folder / "v2/tiny/manifests/1").write_text(json.dumps(manifest | {"mediaType": MANIFEST}))


@contextmanager
def serving(folder):
    """Yields its URL, and the list of paths that it is asked for."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def guess_type(self, path):
            return MANIFEST if "/manifests/" in path else super().guess_type(path)

        def log_message(self, *_):
            asked.append(self.path)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", asked
        finally:
            server.shutdown()
