// Builds elements. A string only ever becomes a text node or an attribute's
// value, so no text can turn into markup.

/** @typedef {Node|string|number|false|null|undefined|Children} Child */
/** @typedef {Child[]} Children */
/** @typedef {Record<string, string|number|boolean|undefined|((event: any) => unknown)>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} [attributes] @param {Children} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} [attributes] @param {Children} children */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {Element} E
 * @param {E} element @param {Attributes} attributes @param {Children} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const node of nodes(children)) element.append(node);
  return element;
}

/** @param {Children} children @returns {Node[]} */
function nodes(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return nodes(child);
    if (child instanceof Node) return [child];
    return child || child === 0 ? [new Text(String(child))] : [];
  });
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} label @param {(event: MouseEvent) => unknown} onclick @param {Attributes} [attributes] */
export const button = (label, onclick, attributes = {}) => h("button", { type: "button", onclick, ...attributes }, label);

/**
 * Buttons are often off for a moment, and the disabled attribute would take the focus from one each time.
 * @param {HTMLElement} control @param {boolean} off
 */
export function disable(control, off) {
  if (control.ariaDisabled !== String(off)) control.ariaDisabled = String(off);
}

// Enter in a form's field is a click on its button too.
addEventListener("click", (click) => {
  if (!(click.target instanceof Element && click.target.closest("[aria-disabled=true]"))) return;
  click.preventDefault();
  click.stopImmediatePropagation();
}, true);

/** A field for text that a phone must not correct. @param {Attributes} attributes */
export const field = (attributes) =>
  h("input", { type: "text", autocapitalize: "off", autocomplete: "off", autocorrect: "off", spellcheck: "false", ...attributes });

/**
 * Makes parent's children like these, but keeps the elements that it has, so
 * that an update takes away neither the focus nor a press half made. An element
 * with a data-key is never reused for another.
 * @param {Element} parent @param {Children} children
 */
export function update(parent, ...children) {
  /** @type {Map<string, Node[]>} */
  const spare = new Map();
  for (const old of parent.childNodes) {
    const like = spare.get(kindOf(old));
    if (like) like.push(old);
    else spare.set(kindOf(old), [old]);
  }
  const wanted = nodes(children).map((fresh) => {
    const old = spare.get(kindOf(fresh))?.shift();
    return old ? refresh(old, fresh) : fresh;
  });
  for (const unused of [...spare.values()].flat()) parent.removeChild(unused);
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {Node} node */
const kindOf = (node) => `${node.nodeName} ${node instanceof Element ? (node.getAttribute("data-key") ?? "") : ""}`;

/** @param {Node} old @param {Node} fresh */
function refresh(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return old;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  for (const handler of ["onclick", "onkeydown"]) Reflect.set(old, handler, Reflect.get(fresh, handler));
  update(old, ...fresh.childNodes);
  return old;
}
