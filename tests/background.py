"""Serves an app from a thread, so that a test or a benchmark can call it."""

import threading
from contextlib import contextmanager

from branchwise.server.access import server_for


@contextmanager
def serving(app, port):
    server = server_for(app)
    thread = threading.Thread(target=server.run, args=([port.socket],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
