import bz2
import gzip
import lzma
from importlib import import_module

import pytest
from documents import document_builders as build
from incidents.scenes import ONSET, iso

import branchwise as bw
from branchwise.files import SourceFile, archives, compression, decode, open_text, with_members

zstd = import_module(compression.ZSTD_PACKAGE)
LOG = b"started\naudit passed\n"
COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}
PACKED = {
    **{
        f"db.log.{suffix}": lambda log, pack=pack: pack(log[:9]) + pack(log[9:])
        for suffix, pack in COMPRESSORS.items()
    },
    **{
        f"all.tar.{suffix}/logs/db.log": lambda log, pack=pack: pack(build.tar({"./logs/db.log": log}))
        for suffix, pack in COMPRESSORS.items()
    },
    "all.tar/db.log.gz": lambda log: build.tar({"db.log.gz": gzip.compress(log)}),
    "all.ZIP/db/error.log": lambda log: build.archive({"db\\error.log": log, "__MACOSX/._error.log": b"\0"}),
    "all.zip/db.tgz/out.log": lambda log: build.archive(
        {"db.tgz": gzip.compress(build.tar({"out.log": log}))}
    ),
    "db.log": lambda log: bytes(200_001) + log,
    "db.log.1.gz": lambda log: gzip.compress(bytes(4096) + log),
}


def members(name, content):
    warnings = []
    found = with_members([SourceFile(name, name, content)], warnings.append)
    return {each.name: each.read_bytes() for each in found}, warnings


@pytest.mark.parametrize("source", PACKED)
def test_search_reads_each_packing_and_names_the_member(tmp_path, source):
    (file := tmp_path / source.split("/")[0]).write_bytes(PACKED[source](LOG))
    [citation] = bw.retrieve("audit", file, warn=pytest.fail)
    assert (citation.source, citation.locator, citation.quote) == (source, "lines 1-2", LOG.decode().strip())


@pytest.mark.parametrize("source", [name for name in PACKED if "bz2" not in name and "xz" not in name])
def test_diagnose_reads_each_packing(tmp_path, source):
    lines = (
        f"{iso(ONSET + n)} {'INFO ready' if n < 0 else 'ERROR disk full'}\n" for n in range(-600, 120, 5)
    )
    (file := tmp_path / source.split("/")[0]).write_bytes(PACKED[source]("".join(lines).encode()))
    result = bw.diagnose(f"db errors since {iso(ONSET)}", file)
    assert (result.choice, result.citations[0].source) == ("db", source)


def test_a_changed_archive_leaves_no_old_members_in_the_index(tmp_path):
    for name in ("old.log", "new.log"):
        (file := tmp_path / "all.zip").write_bytes(build.archive({name: LOG, "b.md": "Other"}))
        assert [each.source for each in bw.retrieve("audit", file)] == [f"all.zip/{name}"]


def test_a_members_name_cannot_lead_out_of_its_archive():
    found, _ = members("a.tar", build.tar({"../../up.log": LOG, "/etc/abs.log": LOG, "x/.env": LOG}))
    assert list(found) == ["a.tar/etc/abs.log", "a.tar/up.log"]


@pytest.mark.parametrize(
    "large",
    [bytes(6000), gzip.compress(bytes(6000), mtime=0), build.archive({"a": bytes(3000), "b": bytes(3000)})],
    ids=["plain", "compressed", "nested"],
)
def test_the_limit_on_unpacked_size_holds_across_all_layers(monkeypatch, large):
    monkeypatch.setattr(archives, "LARGEST_UNPACKED", 5000)
    name = "b.zip" if large.startswith(b"PK") else "b.log"
    found, [warning] = members("a.zip", build.archive({"a.log": LOG, name: large, "c.log": LOG}))
    assert "a.zip/a.log" in found
    assert "a.zip/c.log" not in found
    assert (warning.code, "larger than the limit" in warning) == ("source_partly_read", True)


def test_damage_and_deep_nesting_are_named():
    cut = build.tar({"a.log": LOG, "b.log": LOG * 9000})[:40_000]
    found, warnings = members("a.tar", cut)
    assert found["a.tar/a.log"] == LOG
    assert "a.tar" in warnings[0]
    assert members("a.zip", b"not one")[1][0].code == "source_skipped"
    nested = LOG
    for _ in range(5):
        nested = build.archive({"a.zip": nested})
    assert "limit of 3 archives" in members("a.zip", nested)[1][0]


@pytest.mark.parametrize("damage", [b"", b"\xff", bytes(4096)])
def test_a_torn_log_is_still_utf8_whether_read_whole_or_streamed(damage):
    data = "größer\n".encode() * 50 + damage + b"\n" + "Köln\n".encode()
    with open_text(SourceFile("a.log", "a.log", data)) as stream:
        assert list(stream)[-1] == decode(data).splitlines(keepends=True)[-1] == "Köln\n"
