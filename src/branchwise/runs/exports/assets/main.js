// Connects the page's panels, and polls a live run for updates.

const POLL = 500;

let run, nodes, shown;
const tree = new TreeView(() => {
  inspectChosen();
  byId("inspector").scrollTop = 0;
});
const replay = new Replay(() => tree.scrollTo(showMoment()));

function load(next) {
  run = next;
  nodes = new Map(run.nodes.map((node) => [node.id, node]));
  showSummary(run, reveal);
  byId("search").hidden = !nodes.size && !run.effects.length;
  replay.load(run);
  arrange();
  if (!tree.chosen && run.path.length) tree.choose(run.path.at(-1));
}

function arrange() {
  const isKept = (node) =>
    !byId("hide-pruned").checked || node.status !== "pruned" || run.path.includes(node.id);
  const pruned = run.nodes.filter((node) => node.status === "pruned").length;
  const merges = run.nodes.filter((node) => node.parents.length > 1).length;
  const size =
    nodes.size < run.total
      ? `${number(nodes.size)} of ${counted(run.total, "node")}`
      : counted(run.total, "node");
  fill(
    byId("count"),
    dotted(
      size,
      pruned && `${number(pruned)} pruned`,
      merges && `${number(merges)} merged`,
      run.started.strategy,
    ),
  );
  tree.arrange(run.nodes.filter(isKept), byId("compact").checked);
  showMoment();
}

function showMoment() {
  const moment = replay.moment(run, nodes);
  shown = moment.shown;
  tree.show(shown, replay.isAtEnd ? run.path : []);
  inspectChosen();
  return moment.latest;
}

/** Redraws the inspector only if its node has changed, so that an update does not close what is open. */
let inspected;
function inspectChosen() {
  const node = shown.get(tree.chosen);
  const state = JSON.stringify([node, run.status]);
  if (state !== inspected) inspect(run, node, nodes, reveal);
  inspected = state;
}

function reveal(id) {
  byId("hide-pruned").checked = false;
  replay.finish();
  arrange();
  tree.choose(id);
  byId("tree").focus();
}

async function follow() {
  const address = new URL(`run.json${location.search}`, location);
  for (let failure; run.status === "unfinished";) {
    fill(byId("connection"), h(`span.badge.${failure ? "no_answer" : "live"}`, failure ?? "Live"));
    const began = performance.now();
    address.searchParams.set("version", run.version);
    try {
      const response = await fetch(address);
      if (response.status === 200) load(await response.json());
      failure = response.ok ? undefined : (await response.json()).error.message;
    } catch {
      failure = "Not connected";
    }
    // Poll a large run less often, to leave the CPU to the search.
    await new Promise((wake) => setTimeout(wake, POLL + 3 * (performance.now() - began)));
  }
  fill(byId("connection"));
}

function setTheme(isDark) {
  document.documentElement.style.colorScheme = isDark ? "dark" : "light";
  fill(byId("theme"), isDark ? "Light theme" : "Dark theme").onclick = () => setTheme(!isDark);
}

byId("hide-pruned").onchange = byId("compact").onchange = () => {
  arrange();
  tree.scrollTo(tree.chosen);
};
byId("inspector").onkeydown = ({ key }) => key === "Escape" && byId("tree").focus();
byId("find").onkeydown = ({ key, target }) => {
  if (key !== "Enter") return;
  const wanted = target.value.toLowerCase();
  const found = tree.find((node) => `${node.thought}\n${node.reason}`.toLowerCase().includes(wanted));
  fill(byId("found"), `${number(found)} found`);
};
byId("find").oninput = () => fill(byId("found"));
byId("skip").onclick = () => byId("tree").focus();

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(prefersDark.matches);
setTheme(prefersDark.matches);
load(JSON.parse(byId("data").textContent));
if (run.version !== null) follow();
