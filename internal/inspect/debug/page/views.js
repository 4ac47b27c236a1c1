// Each view turns one item of the server's JSON into elements.
import { changed, count, el, find, link, named, number, place, tag, titled, when } from "./dom.js";

const tones = { error: "bad", warning: "warn", info: "plain", current: "good", behind: "warn", rejecting: "bad", left: "warn" };
const day = 86400e3;
const shortVersion = (version) => version.slice(0, 12);

function expiryTone(time) {
  const left = new Date(time) - Date.now();
  return left < 0 ? "bad" : left < 14 * day ? "warn" : "good";
}

function keyed(key, node) {
  node.dataset.key = key;
  return node;
}

export const objectLink = (ref, severity) => titled(find(`a.link${severity ? `.troubled.${tones[severity]}` : ""}`, named(ref)), severity && `It has a problem: ${severity}`);

export function identity(o) {
  return [`Replica ${o.replica} · classes: ${o.classes.join(", ")} · ${o.layout} layout · snapshot `, keyed("version", find("a", shortVersion(o.version)))];
}

export function totals(t) {
  const tile = (list, tone, value, label, detail) => link(`a.tile.${tone}`, [["open", list]], el("b", value), el("span", label), el("small", detail));
  const problemTone = t.errors ? "bad" : t.warnings ? "warn" : "good";
  const amiss = [t.left && `${t.left} left lately`, t.unready && `${t.unready} not ready`].filter(Boolean);
  const proxyTone = t.proxies && t.current === t.proxies && !amiss.length ? "good" : "warn";
  const expired = new Date(t.firstExpiry) < Date.now();
  return [
    tile("hosts", "plain", number(t.hosts), "Hosts", "served by name"),
    tile("problems", problemTone, number(t.errors + t.warnings), "Problems", `${count(t.errors, "error")}, ${count(t.warnings, "warning")}`),
    t.firstExpiry
      ? tile("certificates", expiryTone(t.firstExpiry), number(t.certificates), "Certificates", [expired ? "first expired " : "next expires ", when(t.firstExpiry)])
      : tile("certificates", "plain", "0", "Certificates", "only the generated default"),
    tile("proxies", proxyTone, `${t.current}/${t.proxies + t.left}`, "Envoys current", ["on this replica", ...amiss].join(", ")),
  ];
}

// pods takes the backends of the overview, and those of an explanation, which have all pods and a whole DNS target.
function pods(b, whole) {
  if (b.invalid) return tag("bad", "500");
  if (b.dns) return el("span.pod.dns", `DNS ${b.dns.name ?? b.dns}`);
  const ready = b.ready ?? b.pods.length;
  if (!ready) return tag("bad", "no ready pod");
  const pod = (p) => {
    const text = whole ? [p.pod, p.address, p.terminating && "terminating"].filter(Boolean).join(" · ") : p.pod || p.address;
    return titled(find(`a.pod${p.terminating ? ".warn" : ""}`, p.address, text), p.address);
  };
  return [b.pods.map(pod), ready > b.pods.length && find("a.link", b.name, `+${number(ready - b.pods.length)}`)];
}

export function branch(b, whole) {
  const share = b.percent < 100 && el("b", `${+b.percent.toFixed(2)}%`);
  const node = find(`a.node${b.canary ? ".canary" : ""}`, b.service ? named(b.service) : b.name, b.name, share, b.canary && el("small", "canary"));
  return el("div.branch", node, el("span.wire"), el("div.pods", pods(b, whole)));
}

export const backend = (b, q) => keyed(b.name, el("article.item", branch(b, Boolean(q))));

function route(r, hostID) {
  const label = r.path || r.label;
  const path = r.key ? titled(keyed(r.key, link("a.path", changed({ host: hostID, route: r.key, open: "" }), label)), "Explain a request for this route") : el("span.path", label);
  const answerTone = r.status >= 500 ? "bad" : r.status >= 400 && r.status !== 404 ? "guard" : "plain";
  const answer = r.answer && el("div.branch", el(`div.node.answer.${answerTone}`, r.answer), el("small.why", r.why, r.problem && [": ", find("a", r.problem)]));
  return el(
    "div.route",
    el(
      "div.rule",
      el("div", path, el("small", r.pathType !== "ImplementationSpecific" && r.pathType)),
      r.object && objectLink(r.object, r.severity),
      r.parents?.map((parent) => objectLink(parent)),
      r.backends?.some((b) => b.canary) && r.canary && objectLink(r.canary),
      r.when && el("small.when", `when ${r.when.join(" and ")}`),
    ),
    el("div.along", r.toHTTPS && tag("plain", "to HTTPS", "Plain HTTP is redirected"), r.guards?.map((g) => tag("guard", g.name, g.detail)), r.rewrite && tag("plain", `rewrite ${r.rewrite}`)),
    el("div.branches", r.backends?.map((b) => branch(b)) ?? answer),
  );
}

function certificateTag(h) {
  const expiry = expiryTone(h.notAfter);
  const spec = `tag.${expiry === "good" && h.fallback ? "warn" : expiry}`;
  const label = [h.fallback ? "default certificate" : "TLS", expiry === "bad" && ", expired"];
  return titled(h.secret ? find(`a.${spec}`, named(h.secret), label) : el(`span.${spec}`, label), h.certificate);
}

export function host(h) {
  const whole = h.id === h.name ? h.title : h.id;
  return keyed(h.id, el(
    "article.host",
    el(
      "h3",
      find("a", whole, h.title),
      h.certificate && certificateTag(h),
      h.clientAuth && tag("guard", "client certificates"),
      h.listeners?.map((name) => find("a.tag.plain", name)),
    ),
    h.routes.map((r) => route(r, h.id)),
    !h.routes.length && !h.more && el("small", "No rule: requests get 404."),
    h.more && find("a.link", whole, count(h.more, h.routes.length ? "more route" : "other route")),
  ));
}

export function listener(l) {
  return keyed(l.name, el(
    "article.item",
    el("div.head", find("a.name", l.name), el("span", l.port), l.route.object && objectLink(l.route.object, l.route.severity),
      el("small.end", l.bound ? `Envoy binds ${l.bound}` : tag("bad", "not served: it has no port yet"))),
    l.route.backends?.map((b) => branch(b)),
  ));
}

export function problem(p) {
  return keyed([p.object && named(p.object), p.code, p.field].join(), el(
    "article.item",
    el("div.head", find(`a.tag.${tones[p.severity]}`, p.code), p.object && objectLink(p.object)),
    el("p", p.message, p.instead && `; ${p.instead}`, p.waived && " (waived)"),
    (p.field || p.file) && el("small.code", [p.field, p.value && ` = "${p.value.slice(0, 200)}"`], p.file && el("br"), p.file && place(p)),
    p.fix && el("p.fix", el("b", "Fix "), p.fix),
  ));
}

export function certificate(c, q) {
  const secret = `Secret ${c.secret}`;
  const names = c.names ?? [];
  const shown = q?.toLowerCase() === secret.toLowerCase() ? names : names.slice(0, 3);
  return keyed(secret, el(
    "article.item",
    el("div.head", find("a.name", secret, c.secret), c.default && tag("plain", "default"), el(`span.end.${expiryTone(c.notAfter)}`, when(c.notAfter))),
    el("small", "For ", shown.join(", ") || "no name", names.length > shown.length && [" and ", find("a", secret, `${names.length - shown.length} more`)],
      ". Served on ", find("a", secret, count(c.hosts, "host")), c.default && " and for every other name"),
  ));
}

export function proxy(p) {
  const head = (...tags) => el("div.head", find("a.name", p.id), el("span.end", tags, tag(tones[p.standing], p.standing)));
  if (p.standing === "left") {
    return keyed(p.id, el("article.item", head(), el("small", "Left ", when(p.left), ". It has stopped, or moved to another replica: controlplane doctor says which.")));
  }
  return keyed(p.id, el(
    "article.item",
    head(!p.supported && tag("bad", "unsupported"), !p.ready && tag("warn", "not ready")),
    el("small", `Envoy ${p.version}, holds `, p.accepted ? ["snapshot ", keyed("holds", find("a", `#${p.accepted}`))] : "no snapshot", `, from ${p.address}, connected `, when(p.since)),
    p.standing !== "current" && p.waiting?.map((line) => el("p", `Waiting for ${line}`)),
    p.standing === "rejecting" && el("p.bad", p.lastRejection?.reason),
  ));
}

function change(c, more) {
  const [added, removed] = [c.addedParts ?? [], c.removedParts ?? []];
  const others = (c.parts ?? []).filter((part) => !added.includes(part) && !removed.includes(part));
  const hosts = (verb, names) => names.length > 0 && el("div.parts", `${verb} `, names.map((name, i) => [i > 0 && ", ", find("a", name === "*" ? "Unclaimed hosts" : name)]));
  const verb = c.added ? "added" : c.removed ? "removed" : "changed";
  return el("small.code", el(`b.${verb}`, verb), ` ${c.type} ${c.name}`, hosts("added", added), hosts("changed", others), hosts("removed", removed),
    c.moreParts && el("div.parts", more(count(c.moreParts, "more host"))));
}

export function snapshot(s, q) {
  const [id, changes] = [`#${s.seq}`, s.changes ?? []];
  const whole = (label) => link("a", Object.entries({ q: id, open: "snapshots" }), label);
  const counts = { added: s.added, changed: s.changed - s.added - s.removed, removed: s.removed };
  return keyed(id, el(
    "article.item",
    el("div.head", el("b", whole(id)), el("small.code", shortVersion(s.version)), el("small.end", when(s.time))),
    el("small", "Resources: ", Object.entries(counts).filter(([, n]) => n).map(([verb, n]) => `${number(n)} ${verb}`).join(", ")),
    changes.map((c) => change(c, (label) => (q === id ? `${label}, not recorded` : whole(label)))),
    s.changed > changes.length && el("small", whole(count(s.changed - changes.length, "more resource"))),
  ));
}
