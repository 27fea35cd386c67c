"""A user-defined problem whose tree has a given number of nodes."""

import zlib

import branchwise as bw

WIDTH, BRANCHES = 50, 10


def sized_problem(nodes: str) -> bw.Problem:
    last = int(nodes) // (WIDTH * BRANCHES)
    return bw.Problem(
        start=(0, 0),
        propose=lambda at: [(at[0] + 1, zlib.crc32(f"{at}{turn}".encode())) for turn in range(BRANCHES)],
        check=lambda at: bw.Verdict.SOLVED if at[0] > last + 1 else bw.Verdict.OPEN,
        score=lambda at: at[1] / 2**32,
    )
