// Each view turns one item of the server's JSON into elements.
import { button, count, el, key, number, place, tag, titled, when } from "./dom.js";

const tones = { error: "bad", warning: "warn", info: "plain", current: "good", behind: "warn", rejecting: "bad" };
const day = 86400e3;

function expiryTone(time) {
  const left = new Date(time) - Date.now();
  return left < 0 ? "bad" : left < 14 * day ? "warn" : "good";
}

export function totals(t) {
  const tile = (tone, value, label, detail) => el(`div.tile.${tone}`, el("b", value), el("span", label), el("small", detail));
  const problemTone = t.errors ? "bad" : t.warnings ? "warn" : "good";
  const proxyTone = !t.proxies ? "bad" : t.current < t.proxies ? "warn" : "good";
  const expired = new Date(t.firstExpiry) < Date.now();
  return [
    tile("plain", number(t.hosts), "Hosts", "named by served Ingresses"),
    tile(problemTone, number(t.errors + t.warnings), "Problems", `${count(t.errors, "error")}, ${count(t.warnings, "warning")}`),
    t.firstExpiry
      ? tile(expiryTone(t.firstExpiry), number(t.certificates), "Certificates", [expired ? "first expired " : "next expires ", when(t.firstExpiry)])
      : tile("plain", "0", "Certificates", "only the generated default"),
    tile(proxyTone, `${t.current}/${t.proxies}`, "Proxies current", t.proxies ? "connected to this replica" : "none is connected to this replica"),
  ];
}

function pods(backend) {
  if (backend.dns) return el("span.pod", `DNS ${backend.dns}`);
  const ready = backend.ready ?? backend.pods.length;
  if (!ready) return tag("bad", "no ready pod: 503");
  return [
    backend.pods.map((p) => titled(el("span.pod", p.pod || p.address), p.address)),
    ready > backend.pods.length && el("small", `+${number(ready - backend.pods.length)}`),
  ];
}

export function backend(b) {
  return el(
    "div.branch",
    el(`div.node${b.canary ? ".canary" : ""}`, b.name, b.percent < 100 && el("b", `${+b.percent.toFixed(2)}%`), b.canary && el("small", "canary")),
    el("span.wire"),
    el("div.pods", pods(b)),
  );
}

function route(hostName, r, actions) {
  const answerTone = r.status >= 400 ? "bad" : "plain";
  return el(
    "div.route",
    el(
      "div.rule",
      el("div", titled(button("button.path", r.path || "other paths", () => actions.explain(hostName, r.path)), "Explain this path"), el("small", r.pathType !== "ImplementationSpecific" && r.pathType)),
      r.ingress && button(`button.link${r.troubled ? ".troubled" : ""}`, r.ingress, () => actions.search(r.ingress)),
      r.when && el("small.when", `when ${r.when.join(" and ")}`),
    ),
    el("div.along", r.guards?.map((g) => tag("guard", g.name, g.detail)), r.rewrite && tag("plain", `rewrite ${r.rewrite}`)),
    el("div.branches", r.backends?.map(backend) ?? el("div.branch", el(`div.node.answer.${answerTone}`, r.answer), el("small.why", r.why))),
  );
}

export function host(h, actions) {
  return el(
    "article.host",
    el(
      "h3",
      h.name === "*" ? "Unclaimed hosts" : h.name,
      h.certificate && tag(h.fallback ? "warn" : "good", h.fallback ? "default certificate" : "TLS", h.certificate),
      h.clientAuth && tag("guard", "client certificates"),
      h.passthrough && tag("plain", `TLS passed to ${h.passthrough}`),
    ),
    h.routes.map((r) => route(h, r, actions)),
    !h.routes.length && !h.more && el("small", "No rule: requests get 404."),
    h.more && button("button.link", `${count(h.more, "more route")}`, () => actions.search(h.name)),
  );
}

export function problem(p, actions) {
  return el(
    "article.item",
    el("div.head", tag(tones[p.severity], p.code), p.object && button("button.link", key(p.object), () => actions.search(key(p.object)))),
    el("p", p.message, p.instead && `; ${p.instead}`, p.waived && " (waived)"),
    (p.field || p.file) && el("small.code", [p.field, p.value && ` = ${JSON.stringify(p.value.slice(0, 200))}`], p.file && el("br"), p.file && place(p)),
    p.fix && el("p.fix", el("b", "Fix "), p.fix),
  );
}

export function certificate(c) {
  const names = c.names ?? [];
  return el(
    "article.item",
    el("div.head", el("b", c.secret), c.default && tag("plain", "default"), el(`span.end.${expiryTone(c.notAfter)}`, when(c.notAfter))),
    titled(el("small", names.slice(0, 3).join(", "), names.length > 3 && ` and ${names.length - 3} more`), `Served for ${count(c.hosts, "host")}`),
  );
}

export function proxy(p) {
  return el(
    "article.item",
    el("div.head", el("b", p.id), el("span.end", !p.supported && tag("bad", "unsupported"), !p.ready && tag("warn", "not ready"), tag(tones[p.standing], p.standing))),
    el("small", `Envoy ${p.version}, holds snapshot ${p.accepted}, from ${p.address}, connected `, when(p.since)),
    p.standing !== "current" && p.waiting?.map((line) => el("p", `Waiting for ${line}`)),
    p.standing === "rejecting" && el("p.bad", p.lastRejection?.reason),
  );
}

export function snapshot(s) {
  const shown = (s.changes ?? []).slice(0, 3);
  const change = (c) => el("small.code", `${c.removed ? "removed " : ""}${c.type} ${c.name}`, c.parts?.length && `: ${c.parts.join(", ")}`);
  return el(
    "article.item",
    el("div.head", el("b", `#${s.seq}`), el("small.code", s.version.slice(0, 12)), el("small.end", when(s.time))),
    shown.map(change),
    s.changed > shown.length && el("small", `and ${count(s.changed - shown.length, "more resource")}`),
  );
}

export function answer(a, actions) {
  const step = (label, ...content) => [el("dt", label), el("dd", content)];
  const verdictTones = { passes: "good", refuses: "bad", depends: "warn", skipped: "plain" };
  const { outcome, tls, rule } = a;
  return [
    el(`p.outcome.${outcome.status >= 400 ? "bad" : "good"}`, outcome.summary),
    el(
      "dl",
      tls && step("Certificate", `${tls.certificate}, because ${tls.why}`),
      tls?.clientCertificate && step("Client certificate", tls.clientCertificate),
      a.host && step("Host", a.host === "*" ? "none of the served Ingresses names it" : a.host, a.normalisedPath && `, with the path normalised to ${a.normalisedPath}`),
      rule && step("Rule", [rule.path && `${rule.pathType} ${rule.path}`, rule.object && `of ${rule.object.kind} ${key(rule.object)}`].filter(Boolean).join(" "),
        el("small.aside", place(rule)), el("div", el("small", rule.why, rule.conditions && ` (when ${rule.conditions.join(" and ")})`))),
      a.guards?.map((g) => step("Guard", tag(verdictTones[g.verdict], g.verdict), `${g.name}: ${g.detail}`, el("small.aside", g.why))),
      outcome.uri && step("Sent as", el("span.code", `${a.method} ${outcome.uri}, Host: ${outcome.host}`)),
      a.backends && step("Backend", el("div.branches", a.backends.map(backend))),
      a.settings && step("Settings", el("small", a.settings.map((s) => `${s.name}: ${s.detail}`).join(" · "))),
      a.candidates && step("Lost", a.candidates.map((c) => el("div.lost", `${key(c.object)}, ${c.host} ${c.rule ?? ""}`, el("small.aside", c.reason))),
        a.moreCandidates && el("small", `and ${a.moreCandidates} more, whose paths do not match`)),
      a.problems && step("Problems", a.problems.map((p) => problem(p, actions))),
    ),
  ];
}
