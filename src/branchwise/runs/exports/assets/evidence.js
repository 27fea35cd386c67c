// Quotes, in the context that the run recorded for them.

const placeOf = ({ source, locator }) => [source, locator].filter(Boolean).join(", ");
const isSameQuote = (a, b) => a.source === b.source && a.locator === b.locator && a.quote === b.quote;

const NEARBY = 160; // characters on each side of a quote, until the whole passage is asked for

/** The quote, marked in the passage that it was retrieved in. */
function quotation(run, citation, reach = NEARBY) {
  const { source, quote } = citation;
  const text =
    run.passages.find((each) => each.source === source && each.text.includes(quote))?.text ?? quote;
  const [start, end] = [text.indexOf(quote), text.indexOf(quote) + quote.length];
  const widen = () => element.replaceWith(quotation(run, citation, Infinity));
  const more = h("button.cite", { type: "button", onclick: widen }, "Whole passage");
  const [isCutBefore, isCutAfter] = [start > reach, end + reach < text.length];
  const before = [isCutBefore && "…", text.slice(Math.max(start - reach, 0), start)];
  const after = [text.slice(end, end + reach), isCutAfter && "…"];
  const element = h(
    "figure.quote",
    h(
      "figcaption",
      citation.id && h("b", `${citation.id} `),
      `${placeOf(citation)} `,
      (isCutBefore || isCutAfter) && more,
    ),
    h("blockquote", text === quote ? text : [before, h("mark", quote), after]),
  );
  return element;
}

/** Groups each quote under the timeline finding that was computed from it, with that finding's chart. */
function evidence(run, citations, subject) {
  const findingOf = (citation) => {
    const id = run.citations?.find((each) => isSameQuote(each, citation))?.id;
    const events = timelineOf(run).filter((event) => event.citations.includes(id));
    return events.find((event) => event.entity === subject) ?? events[0]; // a wide row serves several
  };
  return [...Map.groupBy(citations, findingOf)].map(([event, own]) => [
    event &&
      h("div.finding", h("p", h("b", event.entity), `: ${event.text}`), shape(event), lane(run, event)),
    own.map((citation) => quotation(run, citation)),
  ]);
}

/** Buttons that open the result's citations. */
function marks(run, ids, subject = run.choice) {
  return ids.map((id) => {
    const citation = run.citations.find((each) => each.id === id);
    if (!citation) return `[${id}]`;
    const onclick = () => {
      fill(byId("quoted"), evidence(run, [citation], subject));
      byId("quote").showModal();
    };
    return h("button.cite", { type: "button", title: placeOf(citation), onclick }, id);
  });
}

/** Text in which each [e1] is such a button. */
function withMarks(run, text) {
  return String(text)
    .split(/\[(e\d+)\]/)
    .map((part, index) => (index % 2 ? marks(run, [part]) : part));
}

byId("close").onclick = () => byId("quote").close();
