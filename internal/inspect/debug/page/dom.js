// el makes an element from "tag.class.class". Strings become text nodes, never markup, and
// children that are false, empty or missing are left out.
export function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

export function titled(node, title) {
  if (title) node.title = title;
  return node;
}

// The whole view lives in the address, so that it can be reloaded or passed on, and Back returns to it.
export const view = () => new URLSearchParams(location.hash.slice(1));

// link leads to a view. Parameters that are empty are left out.
export function link(spec, parameters, ...label) {
  const node = el(spec, label);
  node.href = `#${new URLSearchParams([...parameters].filter(([, value]) => value))}`;
  return node;
}

// changed is the present view with some parameters replaced.
export function changed(replacements) {
  const parameters = view();
  for (const [name, value] of Object.entries(replacements)) parameters.set(name, value || "");
  return parameters;
}

// find leads to all that is related to a text.
export const find = (spec, text, ...label) => link(spec, [["q", text]], label.length ? label : text);

export const number = (n) => n.toLocaleString("en");
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const key = (ref) => (ref.namespace ? `${ref.namespace}/${ref.name}` : ref.name);

export const named = (ref) => `${ref.kind} ${key(ref)}`;

// place is where something is declared: a file's own name, with its folder on hover, or else the field.
export function place({ file, line, field }) {
  return file ? titled(el("span", file.split("/").pop(), line && `:${line}`), file) : field;
}

const relative = new Intl.RelativeTimeFormat("en");
const units = [["day", 86400], ["hour", 3600], ["minute", 60]];

// when gives a time as "in 3 days" or "5 minutes ago".
export function when(time) {
  const seconds = (new Date(time) - Date.now()) / 1000;
  const [unit, size] = units.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  const text = unit ? relative.format(Math.round(seconds / size), unit) : "just now";
  return titled(el("time", text), new Date(time).toLocaleString());
}

export const tag = (tone, text, title) => titled(el(`span.tag.${tone}`, text), title);
