// Polls the overview, and redraws only the sections whose data changed.
import { button, el, number } from "./dom.js";
import * as views from "./views.js";

const refreshMilliseconds = 1500;
const $ = (id) => document.getElementById(id);
const form = $("explain");

const sections = {
  hosts: { title: "Hosts", view: views.host, empty: "No host matches." },
  problems: { title: "Problems", view: views.problem, empty: "None." },
  certificates: { title: "Certificates, by expiry", view: views.certificate, empty: "None." },
  proxies: { title: "Proxies", view: views.proxy, empty: "No Envoy is connected to this replica." },
  snapshots: { title: "Recent snapshots", view: views.snapshot, empty: "None yet." },
};

// The search and the pages live in the address, so that a view can be reloaded or passed on.
const state = new URLSearchParams(location.hash.slice(1));

const actions = {
  search(text) {
    $("search").value = text;
    for (const name of [...state.keys()]) state.delete(name);
    go("q", text);
  },
  explain(host, path = "/") {
    const name = host.name.replace("*", "any");
    form.elements.url.value = `${host.certificate ? "https" : "http"}://${name}${path}`;
    form.requestSubmit();
    form.scrollIntoView({ block: "nearest" });
  },
};

function go(name, value) {
  if (value) state.set(name, value);
  else state.delete(name);
  history.replaceState(null, "", `#${state}`);
  refresh();
}

async function get(path, parameters) {
  const response = await fetch(`${path}?${parameters}`, { cache: "no-store", signal: AbortSignal.timeout(20000) });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.json();
}

function pager(name, { total, page, size }) {
  if (total <= size) return null;
  const turn = (label, title, to) => {
    const node = button("button.turn", label, () => go(name, to));
    node.id = `${name}-${title.toLowerCase()}`;
    node.ariaLabel = `${title} page`;
    node.disabled = to < 0 || to * size >= total;
    return node;
  };
  const range = `${number(page * size + 1)}–${number(Math.min(total, (page + 1) * size))} of ${number(total)}`;
  return el("span.pager", range, turn("‹", "Previous", page - 1), turn("›", "Next", page + 1));
}

const drawn = new Map();

// draw leaves an unchanged section alone, and with it the reader's selection. Times are relative,
// so each minute counts as a change.
function draw(id, data, build) {
  const stamp = JSON.stringify([data, Math.floor(Date.now() / 60000)]);
  if (drawn.get(id) === stamp) return;
  drawn.set(id, stamp);
  const focused = document.activeElement.id;
  $(id).replaceChildren(...build());
  if (focused) $(focused)?.focus();
}

function show(overview) {
  $("identity").textContent = `classes: ${overview.classes.join(", ")} · ${overview.layout} layout · snapshot ${overview.version.slice(0, 12)}`;
  draw("totals", overview.totals, () => views.totals(overview.totals));
  for (const [name, { title, view, empty }] of Object.entries(sections)) {
    const list = overview[name];
    draw(name, list, () => [
      el("h2", title, pager(name, list)),
      ...(list.total ? list.items.map((item) => view(item, actions)) : [el("p.empty", empty)]),
    ]);
  }
}

let timer;
let latest = 0;

async function refresh() {
  clearTimeout(timer);
  const mine = ++latest;
  try {
    const overview = await get("debug/overview", state);
    if (mine !== latest) return;
    show(overview);
    $("live").textContent = "Live";
    document.body.classList.remove("stale");
  } catch (error) {
    if (mine !== latest) return;
    $("live").textContent = `Not live: ${error.message}`;
    document.body.classList.add("stale");
  }
  if (!document.hidden) timer = setTimeout(refresh, refreshMilliseconds);
}

let asked = 0;

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const mine = ++asked;
  const parameters = new URLSearchParams(new FormData(form));
  for (const line of parameters.get("headers").split(/\r?\n/)) {
    if (line.trim()) parameters.append("header", line.trim());
  }
  parameters.delete("headers");
  const content = await get("debug/explain", parameters).then(
    (answer) => views.answer(answer, actions),
    (error) => [el("p.outcome.bad", error.message)],
  );
  if (mine === asked) $("answer").replaceChildren(...content);
});

$("search").value = state.get("q") ?? "";
$("search").addEventListener("input", (event) => actions.search(event.target.value));
document.addEventListener("visibilitychange", refresh);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.closest("input, textarea")) {
    event.preventDefault();
    $("search").focus();
  }
});
refresh();
