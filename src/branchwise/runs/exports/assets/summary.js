// The summary panel: the question, the answer, and the reason against each rival.

const STATUSES = {
  answered: "Answered",
  needs_review: "Needs review",
  no_answer: "No answer",
  unfinished: "Unfinished",
};
const RIVALS_AT_FIRST = 4;

function showSummary(run, reveal) {
  const { command, title, model, answer_model } = run.started;
  const spent = total(run.usage ? [run] : run.effects);
  const models = [...new Set([model, answer_model])].filter(Boolean).join(" and ");
  document.title = dotted(title?.slice(0, 80), "Branchwise");
  fill(byId("run"), dotted(command, run.run));
  fill(byId("question"), title);
  fill(
    byId("facts"),
    dotted(
      run.started.at &&
        new Date(run.started.at * 1000).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "long" }),
      run.usage && !spent.calls ? "no model calls" : models,
      spending(spent),
      run.usage?.retrievals && counted(run.usage.retrievals, "retrieval"),
      run.usage && `${run.usage.seconds.toFixed(1)} s`,
      run.stop && `stop: ${run.stop}`,
    ),
  );
  section("answer", answerOf(run));
  section("rivals", rivalsOf(run, reveal));
  section("timeline", timelineChart(run));
  section("sources", run.citations?.length && sourcesOf(run));
}

function answerOf(run) {
  return [
    h(
      "div.badges",
      h(`span.badge.${run.status}`, STATUSES[run.status]),
      basisBadge(run.basis, run.status === "answered"),
    ),
    run.choice && h("h2.choice", run.choice),
    run.status === "unfinished" && h("p", "This run has not finished: it is still going, or it was killed."),
    run.answer_parts.map(({ text, is_laid_out }) =>
      is_laid_out ? h("pre", text) : text.split("\n").map((line) => h("p", withMarks(run, line))),
    ),
    run.steps?.length > 1 &&
      h(
        "ol.steps",
        run.steps.map((step) => h("li", step)),
      ),
    run.warnings.map((warning) => h("p.warning", warning)),
  ];
}

function rivalsOf(run, reveal) {
  const rivals = run.candidates?.slice(run.status === "no_answer" ? 0 : 1) ?? [];
  const rows = rivals.map(({ thought, choice, status, score, reason, citations, node }) =>
    h(
      "li",
      h(
        "div.heading",
        node ? h("button.link", { type: "button", onclick: () => reveal(node) }, thought) : h("b", thought),
        scoreBar(score),
      ),
      h(
        "p",
        reason || `${STANDINGS[status]}, with no reason recorded.`,
        " ",
        h("span.marks", marks(run, citations, choice)),
      ),
    ),
  );
  const rest = rows.splice(RIVALS_AT_FIRST);
  const leading = run.status !== "no_answer" && figure(run.candidates?.[0]?.score);
  return (
    rows.length && [
      h("div.heading", h("h2", "Why not"), leading && h("span.muted", `the answer scored ${leading}`)),
      h("ul", rows),
      rest.length && h("details", h("summary", counted(rest.length, "more rival")), h("ul", rest)),
    ]
  );
}

/** A problem's scores may be on any scale, so only one between 0 and 1 gets a bar. */
function scoreBar(score) {
  const isShare = typeof score === "number" && score >= 0 && score <= 1;
  return h(
    "span.score",
    isShare && h("span.track", h("span", { style: { width: percent(score) } })),
    figure(score),
  );
}

function sourcesOf(run) {
  const heading = h(
    "summary",
    h("h2", "Sources"),
    h("span.muted", ` ${counted(run.citations.length, "quote")}`),
  );
  return h(
    "details",
    heading,
    run.citations.map((citation) => quotation(run, citation)),
  );
}
