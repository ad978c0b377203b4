"""A package index on loopback, with one tiny package."""

import functools
import http.server
import threading
import zipfile
from contextlib import contextmanager


def publish(folder, version):
    (folder / "tiny-lib").mkdir(parents=True, exist_ok=True)
    info = f"tiny_lib-{version}.dist-info"
    with zipfile.ZipFile(folder / "tiny-lib" / f"tiny_lib-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny_lib.py", f"def main():\n    print('tiny {version}')\n")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: tiny-lib\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/entry_points.txt", "[console_scripts]\ntiny = tiny_lib:main\n")
        wheel.writestr(f"{info}/RECORD", "")


@contextmanager
def package_index(folder):
    """Yields its URL, and the list of paths that it is asked for."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", asked
        finally:
            server.shutdown()
