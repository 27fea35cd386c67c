"""Asks "why?" of one component: whether the trouble starts there, or where it comes from."""

from dataclasses import dataclass, replace

from branchwise.incidents.knowledge import Failure
from branchwise.incidents.logs_and_metrics import statements
from branchwise.incidents.logs_and_metrics.clues import Clue
from branchwise.incidents.logs_and_metrics.evidence import LAST_WORDS, Evidence
from branchwise.incidents.logs_and_metrics.leads import IN_FLIGHT, Lead, coinciding_failures, leads_from
from branchwise.incidents.weighing.symptom import SPREADING
from branchwise.telemetry.detectors.findings import Finding

# How sure it is that the trouble starts in a component, by what shows it.
STATED = 0.95  # a log line says what failed
SHOWN = 0.9  # an exception, a metric of the failure, or errors that began with a change
INFERRED = 0.8  # only its callers' errors
POSSIBLE = 0.5
SECOND_PLACE = 0.4  # the link to what lies behind a component that has a better explanation of its own
OUTNUMBERED = 5  # times as many errors about others, beside which a failure of its own is incidental
MOST_COMPLAINTS = 4
NO_ANSWER = ("refused", "timeout")

NO_LINK = "Nothing shows that {caller} depends on {callee}, which only failed at the same time."


@dataclass(frozen=True, slots=True)
class Assessment:
    statement: str
    blame: float
    clues: tuple[Clue, ...] = ()  # the most telling first; with none, it rests on measurement alone
    advice: str = ""
    failure: Failure | None = None
    leads: tuple[Lead, ...] = ()
    may_be_effect: bool = False
    reservation: str = ""


class Assessor:
    """Assesses one component, reached by one lead."""

    def __init__(self, lead: Lead, evidence: Evidence) -> None:
        self._name, self._complaint, self._evidence = lead.component, lead.complaint, evidence
        self._suspect = evidence.suspect(lead.component)
        self._since = lead.complaint.first if lead.complaint else evidence.onset
        self._errors = [each for each in evidence.clues(self._name) if each.finding and not each.is_metric]
        # An access log only repeats what the component's other errors say.
        telling = [each for each in self._errors if not each.is_request] or self._errors
        self._telling = sorted(telling, key=lambda each: (-each.count, evidence.precedence(each)))
        self._leads = self._onward_leads()

    def assessment(self) -> Assessment:
        ways = (self._failed, self._broken_by_change, self._passes_on, self._raises, self._does_not_answer)
        return next(filter(None, (way() for way in ways)), None) or self._measured()

    def _onward_leads(self) -> tuple[Lead, ...]:
        """One lead to each component that its errors point to, by the most telling of those errors."""
        own = self._evidence.failures(self._name, self._since)
        errors = [each for each in self._telling if each not in own][:MOST_COMPLAINTS]
        if not any(each.is_seen_by_caller for each in errors):  # a proxy may say more in its access log
            errors += [each for each in self._errors if each.is_request and each.is_seen_by_caller][:1]
        leads: dict[str, Lead] = {}
        for error in sorted(errors, key=self._evidence.precedence):
            for lead in leads_from(error, self._evidence):
                if lead.component not in leads or lead.link > leads[lead.component].link:
                    leads[lead.component] = lead
        return tuple(sorted(leads.values(), key=lambda lead: (-lead.link, -_complaint_of(lead).count)))

    def _failed(self) -> Assessment | None:
        """A known failure, in its own evidence or in its reply to the caller."""
        evidence, complaint = self._evidence, self._complaint
        clues = [each for each in evidence.failures(self._name, self._since) if not self._is_incidental(each)]
        if (
            complaint and complaint.role in NO_ANSWER
        ):  # that it is down is better said with the caller's error
            clues = [each for each in clues if not _is_down_metric(each)]
        if complaint and complaint.role == "server":
            clues.append(complaint)
        if complaint and complaint.role == "refused" and self._is_gone():
            clues += evidence.unclaimed_crashes(self._since)
        if not clues:
            return None
        clue = min(clues, key=lambda each: (each.is_metric, evidence.precedence(each)))
        failure = clue.failure
        assert failure
        if failure.role in ("stop", "crash") and (fatal := self._exception_before(clue)):
            return Assessment(statements.exited(fatal), STATED, (fatal, clue), statements.FIX_EXCEPTION)
        agreeing = [each for each in clues if each.failure is failure and each.first != clue.first]
        change = None if failure.role in ("stop", "crash") else evidence.change_before(self._name, clue.first)
        leads = tuple(replace(lead, link=lead.link * SECOND_PLACE) for lead in self._leads)
        if failure.may_be_effect:
            leads = (*self._leads, *coinciding_failures(self._name, clue.first, evidence))
        return Assessment(
            statements.failed(self._name, clue, complaint, change),
            SHOWN if clue.is_metric or failure.may_be_effect else STATED,
            tuple(filter(None, (clue, *agreeing[:2], complaint, change))),
            statements.UNDO if change and change.finding else failure.advice,
            failure,
            leads,
            failure.may_be_effect,
        )

    def _broken_by_change(self) -> Assessment | None:
        """Its calls fail since it was changed, and the other end shows no reason for that."""
        if not self._errors or not self._leads:
            return None
        error = _complaint_of(self._leads[0])
        change = self._evidence.change_before(self._name, min(each.first for each in self._errors))
        if not change or any(self._has_own_reason(lead) for lead in self._leads):
            return None
        leads = tuple(replace(lead, link=lead.link * SECOND_PLACE) for lead in self._leads)
        blame = max(SHOWN, self._suspect.score)
        return Assessment(
            statements.broken_by(change, error), blame, (error, change), statements.UNDO, leads=leads
        )

    def _passes_on(self) -> Assessment | None:
        """Its errors are about others."""
        if not self._leads or (self._has_own_measured_change() and not self._has_own_reason(self._leads[0])):
            return None
        error = _complaint_of(self._leads[0])
        if error.count * OUTNUMBERED < self._telling[0].count:
            return None
        statement = statements.passes_on(error, self._leads[0].component)
        return Assessment(statement, POSSIBLE, (error,), leads=self._leads, may_be_effect=True)

    def _raises(self) -> Assessment | None:
        """A new exception that is about no other component."""
        error = next(
            (each for each in self._telling if each.is_exception and not each.is_seen_by_caller), None
        )
        is_reached = self._complaint or self._name in self._evidence.inventory.request_servers
        if not error or not (is_reached or self._is_weightiest(error.finding)):
            return None
        change = self._evidence.change_before(self._name, error.first)
        return Assessment(
            statements.raises(error, change),
            max(SHOWN if is_reached and error.count > 1 else 0, self._suspect.score),
            tuple(filter(None, (error, change))),
            statements.UNDO if change else statements.FIX_EXCEPTION,
            leads=self._leads,
        )

    def _does_not_answer(self) -> Assessment | None:
        """Its caller is refused or kept waiting, and it logs no error of its own."""
        complaint, name, inventory = self._complaint, self._name, self._evidence.inventory
        if not complaint or complaint.role not in NO_ANSWER:
            return None
        if self._has_own_measured_change() and not self._is_gone():
            return None
        behind = (
            tuple(coinciding_failures(name, self._since, self._evidence))
            if complaint.role == "timeout"
            else ()
        )
        if complaint.role == "timeout" and (slow := self._suspect.slowness):
            statement, advice = statements.slow(slow, complaint), statements.PROFILE
            blame = max(INFERRED, self._suspect.score) if not self._is_explained() else POSSIBLE
            return Assessment(statement, blame, (complaint,), advice, leads=behind, may_be_effect=True)
        if any(not each.is_request for each in self._errors):
            return None
        if not self._is_gone():
            doubt = f"{name} went on working, so the fault may lie on the way to it."
            statement = statements.unreachable(name, complaint)
            return Assessment(
                statement, POSSIBLE, (complaint,), statements.CHECK_PATH, leads=behind, reservation=doubt
            )
        last = (
            inventory.last_logged(name) if inventory.fell_silent_by(name, self._since + IN_FLIGHT) else None
        )
        down = [each for each in self._evidence.failures(name, self._since) if _is_down_metric(each)][:1]
        strain = next(
            (each for each in self._suspect.timely if each.signal == "resource" and each.series), None
        )
        statement = statements.gone(name, complaint, last, strain)
        advice = statements.CHECK_HUNG if complaint.role == "timeout" else statements.CHECK_RUNNING
        blame = SHOWN if down else INFERRED
        return Assessment(
            statement, blame, (complaint, *down), advice, leads=behind, may_be_effect=bool(behind)
        )

    def _measured(self) -> Assessment:
        """Nothing says what failed, so the weight of its changes decides."""
        suspect, evidence = self._suspect, self._evidence
        if not suspect.evidence:
            return Assessment(statements.unchanged(self._name, evidence), 0.0)
        finding = suspect.headline
        error = next((each for each in self._telling if self._is_weightiest(each.finding)), None)
        error = error and self._telling[0]
        change = evidence.change_before(self._name, error.first if error else finding.began)
        is_vague = finding.signal in SPREADING and not change
        behind = tuple(coinciding_failures(self._name, self._since, evidence, NO_LINK)) if is_vague else ()
        are_callees_known = (
            self._name in evidence.graph.mapped and evidence.inventory.role_of(self._name) != "proxy"
        )
        is_relayed = (
            error and not change and (error.is_seen_by_caller or (error.is_request and not are_callees_known))
        )
        return Assessment(
            statements.measured(self._name, self._chief_findings(), error, change),
            suspect.score,
            tuple(filter(None, (error, change))) if error else (),
            statements.UNDO if change and not change.finding else "",
            leads=(*self._leads, *behind),
            may_be_effect=bool(behind),
            reservation=f"Nothing shows why the requests of {self._name} fail." if is_relayed else "",
        )

    def _chief_findings(self) -> list[Finding]:
        """Its headline, after any other telling change where the headline is only the symptom over again."""
        headline, symptom = self._suspect.headline, self._evidence.symptom
        others = (each for each in self._suspect.telling if each.series and not symptom.is_like(each))
        is_symptom = symptom.is_like(headline) and self._suspect.score >= POSSIBLE
        return list(dict.fromkeys([next(others, headline) if is_symptom else headline, headline]))

    def _is_incidental(self, own: Clue) -> bool:
        """Whether its errors about others came first, or far outnumber this failure of its own."""
        if not self._leads:
            return False
        if own.is_metric:
            return _is_down_metric(own)  # a component that waits for others answers no probe either
        error = _complaint_of(self._leads[0])
        if own.role == "stop" and not self._is_gone():
            return True  # it was restarted, and then went wrong
        if own.role not in ("stop", "crash") and error.count > OUTNUMBERED * own.count:
            return True
        return not error.is_request and error.first < own.first - 1

    def _has_own_reason(self, lead: Lead) -> bool:
        """Whether the callee accounts for the error, so that a change to its caller need not."""
        error, evidence = _complaint_of(lead), self._evidence
        if evidence.change_before(lead.component, error.first):
            return True
        if error.failure and error.role == "server":
            return not error.failure.may_be_callers
        if evidence.failures(lead.component, error.first) or evidence.suspect(lead.component).slowness:
            return True
        is_service = evidence.inventory.role_of(lead.component) == "service"
        return is_service and any(
            each.finding and not each.is_metric for each in evidence.clues(lead.component)
        )

    def _exception_before(self, stop: Clue) -> Clue | None:
        """The exception that ended the process, as against one that it had been raising for long."""
        fatal = (each for each in self._errors if each.is_exception and each is not stop)
        return next((each for each in fatal if abs(stop.first - each.first) <= LAST_WORDS), None)

    def _is_gone(self) -> bool:
        """Whether nothing shows it at work after its caller's errors began."""
        inventory = self._evidence.inventory
        is_up = any(
            each.kind.signal == "availability" and each.values.all()
            for each in inventory.series_of(self._name)
        )
        was_hung = self._complaint and self._complaint.role == "timeout"
        return not inventory.logs_after(self._name, self._since + LAST_WORDS) and (was_hung or not is_up)

    def _has_own_measured_change(self) -> bool:
        """Whether its weightiest change is one that no dependency passes on, such as a full CPU."""
        if self._suspect.score < POSSIBLE:
            return False
        finding = self._suspect.evidence[0].finding
        return finding.signal in ("step", "link", "volume") or (
            finding.signal == "resource" and bool(finding.series)
        )

    def _is_explained(self) -> bool:
        discount = self._suspect.evidence[0].discount
        return bool(discount and discount.because and discount.factor <= POSSIBLE)

    def _is_weightiest(self, finding: Finding | None) -> bool:
        """Whether the suspect's score rests on logged errors such as these."""
        return bool(finding) and self._suspect.headline.signal in (
            "errors",
            "signature",
            finding and finding.signal,
        )


def _is_down_metric(clue: Clue) -> bool:
    return clue.is_metric and clue.role == "crash" and clue.finding is not None and clue.finding.growth < 1


def _complaint_of(lead: Lead) -> Clue:
    assert lead.complaint
    return lead.complaint
