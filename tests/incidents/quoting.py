"""Checks that a result's quotes are its sources' own words, where it says they are."""

import gzip
import re


def assert_quotes_hold(result, folder):
    ids = {citation.id for citation in result.citations}
    assert all(set(candidate.citations) <= ids for candidate in result.candidates)
    assert set(re.findall(r"\[(e\d+)\]", result.answer or "")) <= ids
    for citation in result.citations:
        path = folder / citation.source
        assert path.is_file()
        if not (place := re.match(r"lines? (\d+)(?:-(\d+))?", citation.locator)):
            assert re.fullmatch(r"(sheet .+, )?row \d+", citation.locator)
            continue
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        lines = data.decode("utf-16" if data[:2] == b"\xff\xfe" else "utf-8-sig").splitlines()
        assert citation.quote
        assert citation.quote in "\n".join(lines[int(place[1]) - 1 : int(place[2] or place[1])])
