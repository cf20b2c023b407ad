// The scripts are joined in name order into one module, which start.js sets going.
// Users' text reaches the page only through make and makeSVG, as text nodes and attribute values.

const byID = id => document.getElementById(id);
const number = n => n.toLocaleString("en");
const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
const sum = values => values.reduce((a, b) => a + b, 0);
const byText = new Intl.Collator("en", {numeric: true}).compare;

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// fill replaces an element's children, leaving out null and false.
function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(child => child !== null && child !== false));
  return element;
}

function setUp(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  return fill(element, children);
}

const make = (tag, attributes, ...children) => setUp(document.createElement(tag), attributes, children);
const makeSVG = (tag, attributes, ...children) =>
  setUp(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const note = (...children) => make("p", {class: "note"}, children);
const aside = (...children) => make("span", {class: "note"}, children);
const link = (click, ...children) => make("button", {type: "button", class: "link", click}, children);

function row([first, ...rest], attributes = {}) {
  return make("tr", attributes, make("th", {scope: "row"}, first), rest.map(cell => make("td", {}, cell)));
}

function table(headings, rows) {
  const head = make("tr", {}, headings.map(heading => make("th", {scope: "col"}, heading)));
  return make("table", {}, make("thead", {}, head), make("tbody", {}, rows));
}

// paged draws one page of items at a time, which is what keeps the document small.
function paged(items, size, draw) {
  if (items.length <= size) return draw(items);
  const body = make("div", {}), position = make("span", {class: "note", role: "status"});
  const pages = Math.ceil(items.length / size);
  let page = 0;
  const step = (label, by) => make("button", {type: "button", class: label.toLowerCase(), click: () => turnTo(page + by)}, label);
  const previous = step("Previous", -1), next = step("Next", 1);
  function turnTo(wanted) {
    if (wanted < 0 || wanted >= pages) return;
    page = wanted;
    const start = page * size, end = Math.min(start + size, items.length);
    fill(body, draw(items.slice(start, end)));
    fill(position, `${number(start + 1)}–${number(end)} of ${number(items.length)}`);
    // A disabled button would lose the keyboard's focus.
    previous.setAttribute("aria-disabled", page === 0);
    next.setAttribute("aria-disabled", page === pages - 1);
  }
  turnTo(0);
  return make("div", {}, make("div", {class: "pager"}, position, previous, next), body);
}

const pagedTable = (headings, items, cellsOf, size = 15) =>
  paged(items, size, page => table(headings, page.map(item => row(cellsOf(item)))));

// bar draws parts of {count, style, title} end to end, on a scale where full fills the width.
function bar(parts, full) {
  const whole = make("div", {class: "bar", role: "img", "aria-label": parts.map(part => part.title).join(", ")}, parts.map(part => {
    const piece = make("span", {class: part.style, title: part.title});
    piece.style.flexGrow = part.count;
    return piece;
  }));
  whole.style.width = `${100 * sum(parts.map(part => part.count)) / full}%`;
  return whole;
}

function firstOf(texts, limit, separator) {
  const rest = texts.length - limit;
  return texts.slice(0, limit).join(separator) + (rest > 0 ? ` and ${number(rest)} more` : "");
}
