// The answer panel. A diagnosis leads with its mechanism, and then the chain of causes.

const NEEDS_REVIEW =
  "It is the best that was found, but it was not confirmed. Check its evidence before you act.";
const CUT_SHORT = {
  cancelled: "It was interrupted.",
  deadline: "It met its deadline.",
  error: "It met an error.",
};
const MARKS_AT_FIRST = 3; // after the mechanism, where a chain below it has them all
const LONGEST_HEADLINE = 60; // characters. A longer answer, such as a log's line, is set smaller.

function answerPanel(run) {
  const isDiagnosis = run.started.command === "diagnose";
  const kind = isDiagnosis && run.details?.kind;
  const heading = run.choice?.length > LONGEST_HEADLINE ? "h2.choice.long" : "h2.choice";
  return [
    h(
      "div.heading",
      h("div.badges", stateBadge(run), basisBadge(run.basis, run.status === "answered")),
      ruleOutButton(run, run.winner),
    ),
    run.choice && h(heading, run.choice, kind && h("span.kind", ` ${kind}`)),
    stateOf(run) === "running" && h("p", run.live ? "The search is under way." : "It was still running."),
    isDiagnosis && run.details?.chain ? diagnosisOf(run) : [textOf(run), reviewNote(run)],
    resumeNote(run),
    run.warnings.map((warning) => h("p.warning", warning)),
  ];
}

function textOf(run) {
  const steps = run.steps?.length > 1 && run.steps.map((step) => h("li", h("p", step)));
  return [
    run.answer_parts.map(({ text, is_laid_out }) =>
      is_laid_out
        ? h("pre", { tabindex: 0 }, text)
        : text.split("\n").map((line) => h("p", withMarks(run, withoutHeadline(run, line)))),
    ),
    steps && h("ol.steps", steps),
  ];
}

/** A line that only cites the headline does not say it again. */
function withoutHeadline(run, line) {
  const rest = run.choice && line.startsWith(run.choice) ? line.slice(run.choice.length) : "";
  return /^\.? (\[e\d+\])+$/.test(rest) ? rest.replace(/^\.?/, "Evidence:") : line;
}

function diagnosisOf(run) {
  const { mechanism, chain, advice, opinion, runbook, earlier_incident } = run.details;
  const cited = chain.at(-1)?.citations.slice(0, chain.length > 1 ? MARKS_AT_FIRST : undefined);
  const part = (title, ...content) => [h("h3", title), content];
  const fromDocument = (title, found) =>
    found && part(title, h("p", h("b", found.title)), h("p", found.text, " ", marks(run, found.citations)));
  return [
    h("p.mechanism", mechanism, " ", marks(run, cited)),
    reviewNote(run),
    chain.length > 1 &&
      part(
        "From the symptom to the cause",
        h(
          "ol.chain",
          chain.map((step) => chainStep(run, step)),
        ),
      ),
    advice && part("What to do", h("p", withCode(run, advice))),
    fromDocument("Runbook", runbook),
    fromDocument("An earlier incident", earlier_incident),
    opinion && part("The model's opinion", h("p", withMarks(run, opinion))),
  ];
}

/** Advice puts its commands between backticks. */
const withCode = (run, text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", part) : withMarks(run, part)));

function chainStep(run, { component, statement, time, citations }) {
  const when = time && h("span.muted", ` ${time.slice(11, 19)} UTC`);
  const said =
    statement === run.details.mechanism ? "The cause, as above." : withoutName(component, statement);
  return h("li", h("p", h("b", component), when), h("p", said, " ", marks(run, citations)));
}

function reviewNote(run) {
  if (run.status !== "needs_review") return null;
  const doubts = Array.isArray(run.details.doubts) ? run.details.doubts : [];
  return h(
    "div.note",
    h("p", h("b", "Needs review. "), NEEDS_REVIEW),
    doubts.map((doubt) => h("p.muted", String(doubt))),
  );
}

function resumeNote(run) {
  const why = stateOf(run) === "stopped" ? "Its process ended before it had finished." : CUT_SHORT[run.stop];
  if (!why) return null;
  const [how, command] = run.has_command
    ? ["This carries on from what it recorded:", `branchwise resume ${shellWord(run.run)}`]
    : ["It did not begin as a command. To carry on, repeat the call in Python with:", `resume="${run.run}"`];
  return h("div.note", h("p", `${why} ${how}`), copyBox(command));
}
