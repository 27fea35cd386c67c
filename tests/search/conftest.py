import pytest

import branchwise as bw

STRATEGIES = {
    "breadth-first": bw.Beam(),
    "beam": bw.Beam(50),
    "dfs": bw.DepthFirst(),
    "dfs-proposals": bw.DepthFirst(order="proposals"),
    "best-first": bw.BestFirst(),
    "best-first-3": bw.BestFirst(3),
    "mcts": bw.MCTS(),
    "mcts-no-rollout": bw.MCTS(rollout=0, seed=1),
}


@pytest.fixture(params=STRATEGIES.values(), ids=STRATEGIES)
def strategy(request):
    """Each of them, wide enough to drop nothing in these tests. A new strategy belongs in the list."""
    return request.param


@pytest.fixture(autouse=True)
def home(home, tmp_path_factory, monkeypatch):
    """One journal for all of these tests, since making one takes longer than most of them do."""
    shared = tmp_path_factory.getbasetemp() / "search"
    monkeypatch.setenv("BRANCHWISE_HOME", str(shared))
    return shared


class Drawn:
    """A problem drawn as a graph, which notes what the search asks of it. The start is "s"."""

    def __init__(self, edges, scores=None, goals=(), invalid=()):
        self.edges, self.scores, self.goals, self.invalid = edges, scores or {}, set(goals), set(invalid)
        self.expanded, self.checked, self.scored, self.judged = [], [], [], []

    def propose(self, state):
        self.expanded.append(state)
        return list(self.edges.get(state, ()))

    def check(self, state):
        self.checked.append(state)
        if state in self.invalid:
            return bw.Verdict.INVALID, "against the rules"
        return bw.Verdict.SOLVED if state in self.goals else bw.Verdict.OPEN

    def score(self, state):
        self.scored.append(state)
        return self.scores.get(state)

    def judge(self, states):
        """Only differences within one call mean anything: the worst rival always gets 0."""
        self.judged.append(states)
        least = min(self.scores[state] for state in states)
        return [self.scores[state] - least for state in states]

    def problem(self, judged=False, **changes):
        ranking = {"judge": self.judge} if judged else {"score": self.score}
        return bw.Problem(
            **{"start": "s", "propose": self.propose, "check": self.check, **ranking, **changes}
        )

    def solve(self, strategy=None, **options):
        return bw.solve(self.problem(), strategy=strategy, **options)


@pytest.fixture(scope="session")
def drawn():
    return Drawn


@pytest.fixture(scope="session")
def stored():
    """A run's nodes as the journal has them, by their text."""
    return lambda result: {node["thought"]: node for node in bw.read_run(result.run).nodes.values()}
