// The scripts in this folder are joined into one module, in the order that page.py lists them.
// A run's text reaches the page only as text nodes and attribute values, never as markup.

const byId = (id) => document.getElementById(id);

function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return parent;
}

/** h("p.muted", {title: "..."}, "text", child). Children may be nested lists, and empty ones are skipped. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = ["svg", "path"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element[name] = value;
    else element.setAttribute(name, value);
  }
  return fill(element, children);
}

/** Fills a section, or hides it when there is nothing to say. */
function section(id, content) {
  fill(byId(id), content).hidden = !content;
}

const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const dotted = (...parts) => parts.filter(Boolean).join(" · ");
const percent = (share) => `${100 * share}%`;

/** JSON has no infinity, so an infinite score arrives as a string. */
function figure(value) {
  if (typeof value !== "number") return String(value ?? "");
  return Math.abs(value) >= 10_000 ? number(Math.round(value)) : value.toFixed(2);
}

function spending({ calls, tokens, cost }) {
  return dotted(
    calls && counted(calls, "call"),
    tokens && counted(tokens, "token"),
    cost && `$${cost.toFixed(4)}`,
  );
}

/** Adds up the usage of effects, or of a result. */
function total(spenders) {
  const sum = (name) => spenders.reduce((soFar, { usage }) => soFar + (usage[name] ?? 0), 0);
  return { calls: sum("calls"), tokens: sum("input_tokens") + sum("output_tokens"), cost: sum("cost") };
}

function basisBadge(basis, isSettled) {
  const said = basis === "model" ? "Judged by a model" : isSettled ? "Checked by code" : "Scored by code";
  return basis && h(`span.badge.${basis}`, said);
}
