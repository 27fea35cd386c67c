"""Writes files, and reads them as an incident."""

from types import SimpleNamespace

from branchwise.files import find_files
from branchwise.telemetry.incident import load_incident
from branchwise.telemetry.origins import citations


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def loaded(folder, files, warn=lambda _: None):
    return load_incident("trouble at 2025-03-12T12:00:00Z", find_files([write(folder, files)], warn), warn)


def entries(incident):
    log = incident.current.log
    cited = citations(map(log.location, range(len(log))))
    return [
        SimpleNamespace(
            time=log.time[at],
            component=template.component,
            severity=template.severity,
            example=template.example,
            quote=cited[log.location(at)].quote,
        )
        for at, template in enumerate(log.templates[number] for number in log.template)
    ]
