"""A delivery day as an OR-Tools model, to confirm a finished plan and to benchmark against."""

import math
from typing import Any

from branchwise.errors import missing_extra
from branchwise.problems.routes.day import Day, Routes

SCALE = 10_000  # OR-Tools counts in whole numbers
ENDLESS = 2**50  # longer than any shift, and short enough to sum in 64 bits
SKIPPING_KM = 100_000


class RoutingModel:
    """A single-use model. Costs are rounded down and limits up, so rounding never rejects a legal plan."""

    def __init__(self, day: Day) -> None:
        self._day = day
        self._cp = require_ortools()
        self._nodes = self._cp.RoutingIndexManager(len(day.stops) + 1, len(day.vans), 0)
        self._index = {stop.id: self._nodes.NodeToIndex(node) for node, stop in enumerate(day.stops, 1)}
        self._model = model = self._cp.RoutingModel(self._nodes)
        places = [day.depot, *(stop.at for stop in day.stops)]
        km = [[math.dist(here, there) for there in places] for here in places]
        model.SetArcCostEvaluatorOfAllVehicles(model.RegisterTransitMatrix([_down(row) for row in km]))
        loads = model.RegisterUnaryTransitVector(_down([0, *(stop.pallets for stop in day.stops)]))
        model.AddDimensionWithVehicleCapacity(loads, 0, [_up(van.capacity) for van in day.vans], True, "load")
        self._add_times(km)

    def accepts(self, routes: Routes) -> bool:
        """Return whether OR-Tools finds `routes` feasible."""
        indices = [[self._index[stop] for stop in routes.get(van.id, ())] for van in self._day.vans]
        return self._model.ReadAssignmentFromRoutes(indices, False) is not None

    def solve(self, seconds: float) -> Routes | None:
        """Return the best routes that guided local search finds in `seconds`. They may leave stops out."""
        from ortools.constraint_solver import routing_enums_pb2 as enums  # type: ignore[import-untyped]

        # Allowing stops to be skipped at a high price makes it find far more feasible plans.
        for index in self._index.values():
            self._model.AddDisjunction([index], SKIPPING_KM * SCALE)
        settings = self._cp.DefaultRoutingSearchParameters()
        settings.first_solution_strategy = enums.FirstSolutionStrategy.PARALLEL_CHEAPEST_INSERTION
        settings.local_search_metaheuristic = enums.LocalSearchMetaheuristic.GUIDED_LOCAL_SEARCH
        settings.time_limit.FromMilliseconds(round(1000 * seconds))
        if not (solution := self._model.SolveWithParameters(settings)):
            return None
        names = {index: name for name, index in self._index.items()}
        routes: dict[str, list[str]] = {van.id: [] for van in self._day.vans}
        for number, route in enumerate(routes.values()):
            index = self._model.Start(number)
            while (index := solution.Value(self._model.NextVar(index))) in names:
                route.append(names[index])
        return routes

    def _add_times(self, km: list[list[float]]) -> None:
        day, model = self._day, self._model
        services = [0, *(stop.service for stop in day.stops)]
        minutes = [
            _down([service + leg * day.minutes_per_km for leg in row])
            for service, row in zip(services, km, strict=True)
        ]
        horizon = _up(max(*(van.shift[1] for van in day.vans), *(stop.window[1] for stop in day.stops)))
        model.AddDimension(model.RegisterTransitMatrix(minutes), horizon, horizon, False, "time")
        time = model.GetDimensionOrDie("time").CumulVar
        for number, van in enumerate(day.vans):
            time(model.Start(number)).SetValue(*_down([van.shift[0]]))
            time(model.End(number)).SetMax(_up(van.shift[1]))
        for stop in day.stops:
            index = self._index[stop.id]
            time(index).SetRange(*_down([stop.window[0]]), _up(stop.window[1]))
            if stop.cold:
                by_van = [_up(van.shift[0] + day.cold_minutes) for van in day.vans]
                model.solver().Add(time(index) <= model.solver().Element(by_van, model.VehicleVar(index)))


def require_ortools() -> Any:
    try:
        from ortools.constraint_solver import pywrapcp
    except ImportError:
        raise missing_extra("A check by OR-Tools", "ortools") from None
    return pywrapcp


def _down(values: list[float]) -> list[int]:
    return [min(math.floor(SCALE * value), ENDLESS) for value in values]


def _up(value: float) -> int:
    return math.ceil(SCALE * value)
