// Numbers as words, and words as elements. Names come from an untrusted file, so the page is built
// with `element` alone, in which a string can only become a text node.

function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  for (const [key, value] of Object.entries(properties)) {
    if (key.startsWith("on")) made.addEventListener(key.slice(2), value);
    else if (key.startsWith("--")) made.style.setProperty(key, value);
    else made.setAttribute(key, value);
  }
  made.append(...children.flat());
  return made;
}

const byId = (id) => document.getElementById(id);
const faint = (...children) => element("span", { class: "faint" }, ...children);
const link = (onclick, ...children) => element("button", { class: "link", onclick }, ...children);

// A back end's colour is the variable of its name.
const colourOf = (backend) => `var(--${backend || "none"}, var(--none))`;
const dot = (backend) => element("i", { class: "dot", "--colour": colourOf(backend) });

// `heat` is from 0 to 1.
function meter(text, heat, backend) {
  const style = { "--heat": `${100 * heat}%`, "--colour": colourOf(backend) };
  return element("span", { class: "meter", ...style }, text);
}

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const most = (items, value) => items.reduce((best, item) => Math.max(best, value(item)), 0);
const least = (items, value) => items.reduce((best, item) => Math.min(best, value(item)), Infinity);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

const inDigits = (number) => number.toLocaleString("en", { maximumFractionDigits: 1 });
const counted = (count, noun) => `${inDigits(count)} ${noun}${count === 1 ? "" : "s"}`;
const inPercent = (share) => `${(100 * share).toFixed(1)}%`;

function inTime(ms) {
  const [value, unit] = ms >= 1000 ? [ms / 1000, "s"] : ms >= 1 ? [ms, "ms"] : [ms * 1000, "µs"];
  return `${value.toFixed(value >= 100 ? 0 : value >= 10 ? 1 : 2)} ${unit}`;
}

function inBytes(bytes) {
  if (bytes < 2 ** 10) return counted(bytes, "byte");
  const [unit, name] = bytes < 2 ** 20 ? [2 ** 10, "KiB"] : [2 ** 20, "MiB"];
  return `${(bytes / unit).toFixed(1)} ${name}`;
}

// Such as "a, b, c and 7 more".
function someOf(words, shown = 3) {
  const rest = words.length - shown;
  return words.slice(0, shown).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}
