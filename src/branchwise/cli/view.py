"""`branchwise view`"""

import os
import secrets
import sys
import threading
import webbrowser
from contextlib import suppress

from branchwise.runs.run_view import RunView
from branchwise.server.access import Port, serve
from branchwise.server.viewer import viewer_app


def view(run: str = "last", /, *, port: int = 0, no_browser: bool = False) -> None:
    """Open a run in the browser, live while it runs.

    Parameters
    ----------
    run
        A run's id, or the start of one. The default is the newest run.
    port
        The port to listen on, on this machine only. The default is any free one.
    no_browser
        Only print the address.
    """
    found = RunView.read(run).run  # a damaged run is reported here, not in the browser
    # Never the service's token: this one lands in the browser's history.
    with Port(port, token=secrets.token_urlsafe()) as listener, suppress(KeyboardInterrupt):
        app = viewer_app(found, listener)
        print(listener.link(), flush=True)
        print(f"Showing run {found} at that address. Ctrl-C stops.", file=sys.stderr)
        if not no_browser and _has_screen():  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=(listener.link(),), daemon=True).start()
        serve(app, listener)


def _has_screen() -> bool:
    """Return whether a graphical browser is likely. A text browser would take over the terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
