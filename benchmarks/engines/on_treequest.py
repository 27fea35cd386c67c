"""TreeQuest's breadth-first search through ask and tell, which copies nothing. It stores nothing."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from treequest import TreeOfThoughtsBFSAlgo, top_k

from engines.workload import START, Search, Workload

ACTIONS = ["think"]


@asynccontextmanager
async def in_memory(work: Workload) -> AsyncIterator[Search]:
    algorithm = TreeOfThoughtsBFSAlgo(breadth_limit=work.width, size_limit=work.branches)

    async def search() -> str:
        tree = algorithm.init_tree()
        # Left to itself it gives the root a single child.
        tree.trial_store.fill_nodes_queue([(tree.tree.root, ACTIONS[0])] * work.branches)
        for depth in range(work.depth):
            tree, trials = algorithm.ask_batch(tree, work.branches * (work.width if depth else 1), ACTIONS)
            parents = list(dict.fromkeys(trial.parent_state or START for trial in trials))
            families = dict(zip(parents, await asyncio.gather(*map(work.branch, parents)), strict=True))
            told: Counter[str] = Counter()
            for trial in trials:
                parent = trial.parent_state or START
                score, child = families[parent][told[parent]]
                told[parent] += 1
                tree = algorithm.tell(tree, trial.trial_id, (child, score / (work.depth + 1)))  # needs 0..1
        return top_k(tree, algorithm, k=1)[0][0]

    yield search
