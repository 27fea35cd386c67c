"""Runs in one process share commits, and none may suffer for it."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

import branchwise as bw
from branchwise.runs import StoredJournal


def test_a_value_is_on_disk_before_it_is_used(home):
    async def score(n, ctx):
        await ctx.once(n, lambda: f"reply to {n}!")
        with closing(sqlite3.connect(home / "runs.sqlite")) as other:
            [(found,)] = other.execute(f"SELECT count(*) FROM events WHERE data LIKE '%reply to {n}!%'")
        return found

    async def together():
        problems = [bw.Problem(n, lambda state: [state + 1, state + 2], score=score) for n in (0, 10, 20)]
        return await asyncio.gather(*(bw.solve_async(each, budget=bw.Budget(depth=1)) for each in problems))

    assert [each.score for result in asyncio.run(together()) for each in result.candidates] == [1] * 6


def test_a_run_that_two_write_fails_alone():
    first, bystander = StoredJournal(), StoredJournal()
    first.append("warning", {"message": "one"})
    second = StoredJournal(first.run)
    first.append("warning", {"message": "two"})
    second.queue("warning", {"message": "clash"})
    bystander.append("warning", {"message": "unharmed"})
    with pytest.raises(bw.StorageError, match="Another process"):
        second.commit()
    assert bw.read_run(first.run).warnings == ["one", "two"]
    assert bw.read_run(bystander.run).warnings == ["unharmed"]
