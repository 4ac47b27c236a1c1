// Polls for the view that the address names, and redraws only the sections whose data changed.
import { answer } from "./answer.js";
import { changed, count, el, link, number, view } from "./dom.js";
import * as views from "./views.js";

const refreshMilliseconds = 1500;
const $ = (id) => document.getElementById(id);
const form = $("explain");
const questionFields = ["url", "method", "headers", "client", "sni", "listener"];

const sections = {
  hosts: { title: "Hosts", item: views.host },
  backends: { title: "Backends", item: views.backend },
  listeners: { title: "Listeners", item: views.listener },
  problems: { title: "Problems", item: views.problem },
  certificates: { title: "Certificates, by expiry", item: views.certificate },
  proxies: { title: "Envoys on this replica", item: views.proxy },
  snapshots: { title: "Recent snapshots", item: views.snapshot },
};

async function get(path, parameters) {
  const response = await fetch(`${path}?${parameters}`, { cache: "no-store", signal: AbortSignal.timeout(20000) });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.json();
}

function pager(name, { total, page, size }) {
  const opened = view().get("open") === name;
  const turn = (label, title, to) => {
    const node = link("a.turn", changed({ [name]: Math.max(0, Math.min(to, Math.ceil(total / size) - 1)) }), label);
    node.id = `${name}-${title.toLowerCase()}`;
    node.ariaLabel = `${title} page`;
    node.ariaDisabled = to < 0 || to * size >= total;
    return node;
  };
  const open = link("a", changed({ open: !opened && name, [name]: 0 }), opened ? "Close" : "Open");
  open.id = `${name}-open`;
  const range = `${number(page * size + 1)}–${number(Math.min(total, (page + 1) * size))} of ${number(total)}`;
  return el("span.pager", total > size && [range, turn("‹", "Previous", page - 1), turn("›", "Next", page + 1)], open);
}

// remark says what an empty or narrowed list leaves out, so that it is never taken for the whole.
function remark(name, { totals, [name]: list }) {
  const searching = Boolean(view().get("q")?.trim());
  const problems = totals.errors + totals.warnings;
  if (name === "proxies" && !totals.proxies) return el("p.empty", "No Envoy is connected to this replica. Other replicas may have some.");
  if (name === "problems" && searching && problems) {
    return el("p.empty", !list.total && "None for this search. ", link("a", [["open", name]], `See all: ${count(totals.errors, "error")}, ${count(totals.warnings, "warning")}`));
  }
  if (name === "problems" && !searching && totals.notes && view().get("open") !== name) {
    return el("p.empty", !list.total && "No error or warning. ", link("a", [["open", name]], count(totals.notes, "note")));
  }
  return !list.total && el("p.empty", searching ? "None for this search." : "None.");
}

// identity tells a link from the others of its section, so that focus can return to it after a redraw.
const identity = (node) => node.id || JSON.stringify([node.closest("[data-key]")?.dataset.key, node.dataset.key ?? node.hash]);

const drawn = new Map();

// draw leaves an unchanged section alone, and with it the reader's selection. Times are relative,
// so each minute counts as a change.
function draw(id, data, build) {
  const stamp = JSON.stringify([data, location.hash, Math.floor(Date.now() / 60000)]);
  if (drawn.get(id) === stamp) return;
  drawn.set(id, stamp);
  const [section, focused] = [$(id), document.activeElement];
  const alike = (key) => [...section.querySelectorAll("a")].filter((node) => identity(node) === key);
  const key = section.contains(focused) && identity(focused);
  const position = key && alike(key).indexOf(focused);
  section.replaceChildren(...build().filter(Boolean));
  if (!key) return;
  section.tabIndex = -1;
  (alike(key)[position] ?? alike(key)[0] ?? section).focus({ preventScroll: true });
}

function show(overview) {
  const [q, open] = [view().get("q")?.trim(), view().get("open")];
  const opened = Object.hasOwn(sections, open) && open;
  document.title = [q, opened && sections[opened].title, "Lintel"].filter(Boolean).join(" · ");
  document.body.classList.toggle("opened", Boolean(opened));
  $("question").hidden = Boolean(opened);
  draw("identity", overview.version, () => views.identity(overview));
  draw("totals", overview.totals, () => views.totals(overview.totals));
  draw("reading", overview.reading, () => (q ? [el("b", overview.reading ?? `All that “${q}” leads to`), link("a", [], "Show everything")] : []));
  for (const [name, { title, item }] of Object.entries(sections)) {
    const list = overview[name];
    $(name).hidden = Boolean(opened) && opened !== name;
    draw(name, [list, overview.totals], () => [
      el("h2", title, pager(name, list)),
      name === "proxies" && el("small.scope", `Only those connected to ${overview.replica}. Each replica has its own page.`),
      ...list.items.map((entry) => item(entry, q)),
      remark(name, overview),
    ]);
  }
}

// A link to a route names no request. The server makes one up, and it replaces the link in the address.
async function resolveRoute() {
  const [hash, state] = [location.hash, view()];
  if (!state.has("route")) return;
  const { url, method, headers, listener, reaches } = await get("debug/example", state);
  if (hash !== location.hash) return;
  const question = { url, method: method !== "GET" && method, headers: headers?.join("\n"), listener, missed: !reaches && "1" };
  history.replaceState(null, "", link("a", changed({ host: "", route: "", client: "", sni: "", ...question })).href);
  fillForm();
}

// ask is repeated with every refresh, so that an answer follows the edits that change it.
async function ask() {
  await resolveRoute();
  const state = view();
  if (!state.get("url")) return null;
  for (const line of state.get("headers")?.split(/\r?\n/) ?? []) {
    if (line.trim()) state.append("header", line.trim());
  }
  return get("debug/explain", state);
}

function showAnswer({ value, reason }) {
  draw("answer", [value, reason?.message], () => {
    if (reason) return [el("p.outcome.bad", reason.message)];
    const missed = view().has("missed") && el("p.outcome.plain", "No request was found that reaches that route. This is the nearest.");
    return value ? [missed, ...answer(value)] : [];
  });
}

let timer;
let latest = 0;

async function refresh() {
  clearTimeout(timer);
  const mine = ++latest;
  const [overview, asked] = await Promise.allSettled([get("debug/overview", view()), ask()]);
  if (mine !== latest) return;
  if (overview.value) show(overview.value);
  showAnswer(asked);
  const fault = overview.reason?.message ?? (overview.value.totals.blind && "this replica cannot follow the cluster");
  const status = fault ? `Not live: ${fault}` : "Live";
  if ($("live").textContent !== status) $("live").textContent = status;
  document.body.classList.toggle("stale", Boolean(fault));
  if (!document.hidden) timer = setTimeout(refresh, refreshMilliseconds);
}

function fillForm() {
  const state = view();
  const method = state.get("method") ?? "GET";
  if (![...form.elements.method].some((option) => option.value === method)) form.elements.method.add(el("option", method));
  for (const name of questionFields) form.elements[name].value = name === "method" ? method : (state.get(name) ?? "");
  if (questionFields.slice(2).some((name) => state.get(name))) form.querySelector("details").open = true;
}

// typing is set while the search box has made the newest entry in the history. Back then skips the keystrokes.
let typing = false;

function navigated(event) {
  typing = false;
  $("search").value = view().get("q") ?? "";
  fillForm();
  const before = new URLSearchParams(event ? new URL(event.oldURL).hash.slice(1) : view());
  if (view().has("route")) form.scrollIntoView({ block: "center" });
  else if (["q", "open"].some((name) => before.get(name) !== view().get(name))) scrollTo(0, 0);
  refresh();
}

$("search").addEventListener("input", ({ target: { value } }) => {
  const url = /^\s*(https?|wss?):\/\/\S/i.test(value) && value.trim();
  const { href } = link("a", Object.entries({ q: value, url, open: !url && view().get("open") }));
  history[typing ? "replaceState" : "pushState"](null, "", href);
  typing = true;
  fillForm();
  refresh();
});
$("search").addEventListener("blur", () => (typing = false));

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const question = Object.fromEntries(new FormData(form));
  location.href = link("a", changed({ ...question, method: question.method !== "GET" && question.method, missed: "", host: "", route: "" })).href;
  refresh();
});

addEventListener("hashchange", navigated);
document.addEventListener("visibilitychange", refresh);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.closest("input, textarea")) {
    event.preventDefault();
    $("search").focus();
  }
});
navigated();
