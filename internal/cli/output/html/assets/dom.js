// The scripts are joined in name order into one module, which start.js sets going.
// Users' text reaches the page only through make and makeSVG, as text nodes and attribute values.

/** @typedef {Node | string | null | undefined | false | Content[]} Content What an element can hold. */
/** @typedef {Record<string, string | number | boolean | ((event: Event) => void)>} Attributes A function listens for the event of its name. */

/** @param {string} id */
function byID(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/** @param {string} id */
const field = id => /** @type {HTMLInputElement | HTMLSelectElement} */ (byID(id));

/**
 * @param {ParentNode} parent
 * @param {Content} content
 */
function append(parent, content) {
  if (Array.isArray(content)) for (const part of content) append(parent, part);
  else if (content) parent.append(content);
}

/**
 * fill replaces an element's children.
 * @template {Element} E
 * @param {E} element
 * @param {Content[]} children
 */
function fill(element, ...children) {
  element.replaceChildren();
  append(element, children);
  return element;
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Content[]} children
 */
function setUp(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, String(value));
  }
  return fill(element, children);
}

/** @type {<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, attributes: Attributes, ...children: Content[]) => HTMLElementTagNameMap[Tag]} */
const make = (tag, attributes, ...children) => setUp(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes: Attributes, ...children: Content[]) => SVGElement} */
const makeSVG = (tag, attributes, ...children) => setUp(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {Content[]} children */
const note = (...children) => make("p", {class: "note"}, children);

/** @param {Content[]} children */
const aside = (...children) => make("span", {class: "note"}, children);

/** @type {(click: () => void, ...children: Content[]) => HTMLElement} */
const link = (click, ...children) => make("button", {type: "button", class: "link", click}, children);

/** @type {(cells: Content[], attributes?: Attributes) => HTMLTableRowElement} */
const row = ([first, ...rest], attributes = {}) =>
  make(
    "tr",
    attributes,
    make("th", {scope: "row"}, first),
    rest.map(cell => make("td", {}, cell)),
  );

/**
 * table labels each cell with its heading, which a narrow screen shows in place of the table's head.
 * @param {Content[]} headings
 * @param {HTMLTableRowElement[]} rows
 */
function table(headings, rows) {
  const head = make(
    "tr",
    {},
    headings.map(heading => make("th", {scope: "col"}, heading)),
  );
  for (const {cells} of rows) {
    for (let i = 1; i < cells.length; i++) cells[i].dataset.label = head.cells[i].textContent ?? "";
  }
  return make("table", {}, make("thead", {}, head), make("tbody", {}, rows));
}

/** @typedef {{count: number, style: string, title: string}} BarPart */

/**
 * bar draws parts end to end, on a scale where full fills the width.
 * @param {BarPart[]} parts
 * @param {number} full
 */
function bar(parts, full) {
  const pieces = parts
    .filter(part => part.count > 0)
    .map(part => {
      const piece = make("span", {class: part.style, title: part.title});
      piece.style.flexGrow = String(part.count);
      return piece;
    });
  const whole = make("div", {class: "bar", role: "img", "aria-label": parts.map(part => part.title).join(", ")}, pieces);
  whole.style.width = `${(100 * sum(parts.map(part => part.count))) / full}%`;
  return whole;
}

/**
 * goTo takes the keyboard along, as the control that was used may have been drawn anew.
 * @param {string} id
 */
function goTo(id) {
  const section = document.getElementById(id);
  if (!section) return;
  section.tabIndex = -1;
  section.focus({preventScroll: true});
  section.scrollIntoView();
}
