"""Serves the viewer for one run, with updates while the run is in progress."""

from fastapi import FastAPI, Request, Response

from branchwise.errors import BranchwiseError
from branchwise.runs.exports.page import page, page_data
from branchwise.runs.journal import count_events
from branchwise.runs.run_view import RunView
from branchwise.server.access import Port, new_app, refusal

PRIVATE = {"Cache-Control": "no-store", "X-Frame-Options": "DENY"}


def viewer_app(run: str, port: Port) -> FastAPI:
    """Return the app that shows `run`.

    A version is the run's number of events. It is counted before the run is read, so an event that arrives in
    between is sent again and never missed.
    """
    app = new_app(port, in_browser=True, openapi_url=None)

    @app.get("/")
    def whole_page() -> Response:
        version = count_events(run)
        return Response(page(RunView.read(run), version=version), 200, PRIVATE, "text/html")

    @app.get("/run.json")
    def news(version: int = 0) -> Response:
        if (latest := count_events(run)) == version:
            return Response(None, 204, PRIVATE)
        return Response(page_data(RunView.read(run), latest), 200, PRIVATE, "application/json")

    @app.exception_handler(BranchwiseError)
    def unreadable(_: Request, error: BranchwiseError) -> Response:
        return refusal(500, "unreadable_run", str(error))

    return app
