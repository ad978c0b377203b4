"""A real `ari viz`, and a tab on it."""

import subprocess
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

from ari_shared.store.workspace import Workspace
from tests.browser.driving import DESKTOP, PATIENCE_SECONDS
from tests.support.forks import started


@contextmanager
def serving(chromium, model, env):
    """The server is killed at the end."""
    home = Path(env["HOME"])
    with started("viz", "--port", 0, env=env, stdout=subprocess.PIPE) as server:
        url, _, secret = server.stdout.readline().split()[-1].partition("?token=")
        with closing(chromium.new_context(base_url=url, viewport=DESKTOP, reduced_motion="reduce")) as context:
            context.set_default_timeout(1000 * PATIENCE_SECONDS)
            workspace, tab = Workspace.at(home / "workspace"), context.new_page()
            yield SimpleNamespace(
                server=server, url=url, secret=secret, tab=tab, model=model, workspace=workspace, home=home, env=env
            )


@contextmanager
def opened(site):
    """The one tab, loaded afresh. Fails if a script throws, breaks the policy, or asks for anything from elsewhere."""
    page, faults = site.tab, []
    listeners = {
        "pageerror": lambda error: faults.append(str(error)),
        "console": lambda message: "Content Security" in message.text and faults.append(message.text),
        "request": lambda one: one.url.startswith((site.url, "file:", "data:")) or faults.append(one.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    page.unroute_all()
    page.set_viewport_size(DESKTOP)
    page.goto(f"?token={site.secret}")
    try:
        yield page
        assert page.evaluate("window.ran") is None
    finally:
        site.model.overrides.clear()
        for event, listener in listeners.items():
            page.remove_listener(event, listener)
    assert not faults
