// An incident's findings on one axis of time, with the symptom's onset marked.

const BARS = "▁▂▃▄▅▆▇█";
const MARGIN = 0.15; // of the axis, on each side of the first and last finding
const LABEL_ROOM = 0.3; // of the axis: a time that has less to its left is written on its right
const SHORTEST_AXIS = 60_000;
const DAY = 86_400_000;

const timelineOf = (run) => (run.started.command === "diagnose" && run.details?.timeline) || [];

function timeAxis(run) {
  const named = [run.details.onset, ...timelineOf(run).map((event) => event.time)];
  const times = named.filter(Boolean).map(Date.parse);
  const [first, last] = [Math.min(...times), Math.max(...times)];
  const margin = Math.max((last - first) * MARGIN, (SHORTEST_AXIS - (last - first)) / 2);
  const [from, span] = [first - margin, last - first + 2 * margin];
  const label = span > DAY ? (iso) => iso.slice(5, 16).replace("T", " ") : (iso) => iso.slice(11, 19);
  return { label, share: (iso) => (Date.parse(iso) - from) / span };
}

function timelineChart(run) {
  const events = timelineOf(run);
  if (!events.length) return null;
  const { onset } = run.details;
  const axis = timeAxis(run);
  const rows = events.map((event) =>
    h(
      "li",
      h(
        "p",
        h("b", event.entity),
        `: ${event.text} `,
        h("span.marks", marks(run, event.citations, event.entity)),
      ),
      shape(event),
      lane(run, event),
    ),
  );
  const onsetLabel =
    onset &&
    h("span.onset-label", { style: { left: percent(axis.share(onset)) } }, `Onset ${axis.label(onset)}`);
  return [
    h(
      "div.chart-head",
      h("h2", "Timeline ", h("span.muted", `${events[0].time.slice(0, 10)}, UTC`)),
      h("div.axis", onsetLabel),
    ),
    h("ul.chart", rows),
  ];
}

/** When a finding began, relative to the symptom's onset. */
function lane(run, event) {
  const { onset } = run.details;
  const axis = timeAxis(run);
  const [share, time] = [axis.share(event.time), axis.label(event.time)];
  const described = `Began at ${time}${onset ? `; the onset was at ${axis.label(onset)}` : ""}`;
  return h(
    `div.lane${event.entity === run.choice ? ".cause" : ""}`,
    { role: "img", "aria-label": described, title: described },
    onset && h("span.onset", { style: { left: percent(axis.share(onset)) } }),
    h(
      `span.began${share < LABEL_ROOM ? ".early" : ""}`,
      { style: { left: percent(share) } },
      h("time", time),
    ),
  );
}

/** The series over the whole of its export. */
function shape(event) {
  const heights = [...event.sparkline].map((bar) => BARS.indexOf(bar));
  const line = heights.map((height, index) => `${index},${BARS.length - 1 - height}`).join("L");
  const right = Math.max(heights.length - 1, 1);
  const onset = event.bars_before_onset - 0.5; // each point stands in the middle of its bar
  return h(
    "svg.shape",
    { viewBox: `0 -1 ${right} ${BARS.length + 1}`, preserveAspectRatio: "none", "aria-hidden": true },
    line && [h("path.area", { d: `M${line}V${BARS.length}H0Z` }), h("path.line", { d: `M${line}` })],
    onset > 0 && h("path.line.at-onset", { d: `M${onset},-1v${BARS.length + 1}` }),
  );
}
