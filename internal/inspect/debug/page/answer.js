// Draws the JSON of explain.
import { el, find, place, tag } from "./dom.js";
import { branch, objectLink, problem } from "./views.js";

const verdictTones = { passes: "good", refuses: "bad", depends: "warn", skipped: "plain" };

// tone is green only if nothing on the request's way is known to be wrong or undecided.
function tone({ outcome, backends = [], guards = [], problems = [], rule, tls }) {
  if (outcome.status >= 400) return "bad";
  const own = (p) => [rule?.object, tls?.secret?.object].some((ref) => ref && JSON.stringify(ref) === JSON.stringify(p.object));
  const doubtful = backends.some((b) => b.percent > 0 && !b.dns && !b.pods.length) || guards.some((g) => g.verdict === "depends") ||
    problems.some((p) => p.severity === "error" && own(p)) || new Date(tls?.notAfter) < Date.now();
  return doubtful ? "warn" : "good";
}

function ruleOf({ rule, guards }) {
  const why = el("div", el("small", rule.why, rule.conditions && ` (when ${rule.conditions.join(" and ")})`));
  if (rule.unmatched) return ["No rule matches", guards && rule.object && [", and such requests have the guards of ", objectLink(rule.object)]];
  return [rule.path && `${rule.pathType} ${rule.path}, of `, rule.object && [objectLink(rule.object), el("small.aside", place(rule))], why];
}

export function answer(a) {
  const step = (label, ...content) => [el("dt", label), el("dd", content)];
  const { outcome, tls, rule } = a;
  const host = a.host === "*" ? find("a", "Unclaimed hosts") : find("a", a.host);
  const candidate = (c) => el("div", c.object && objectLink(c.object), ` ${c.host} ${c.rule ?? ""}`, el("small.aside", c.reason));
  return [
    el(`p.outcome.${tone(a)}`, outcome.summary),
    el(
      "dl",
      step("Request", el("span.code", `${a.method} ${a.url}`), el("small.aside", `from ${a.client}`)),
      tls && step("Certificate", tls.secret?.object ? objectLink(tls.secret.object) : tls.certificate, `, because ${tls.why}`),
      tls?.clientCertificate && step("Client certificate", tls.clientCertificate),
      a.host && step("Host", host, a.normalisedPath && `, with the path normalised to ${a.normalisedPath}`),
      rule && step("Rule", ruleOf(a)),
      a.guards?.map((g) => step("Guard", tag(verdictTones[g.verdict], g.verdict), `${g.name}: ${g.detail}`, el("small.aside", g.why))),
      outcome.uri && step("Sent as", el("span.code", `${a.method} ${outcome.uri}, Host: ${outcome.host}`)),
      a.unlikeNginx && step("Unlike nginx", a.unlikeNginx),
      a.backends && step("Backend", el("div.branches", a.backends.map((b) => branch({ ...b, ready: b.pods.length, pods: b.pods.slice(0, 8) })))),
      a.settings && step("Settings", el("small", a.settings.map((s) => `${s.name}: ${s.detail}`).join(" · "))),
      a.candidates && step("Not chosen", a.candidates.map(candidate),
        a.moreCandidates && find("a.link", a.host, `${a.moreCandidates} more, whose paths do not match`)),
      a.problems && step("Problems", a.problems.map(problem)),
    ),
  ];
}
