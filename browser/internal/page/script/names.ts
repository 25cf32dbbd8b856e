// Accessible names, by the W3C's computation.

import { counterAt } from "./counters";
import { eachChild, isHidden, referenced, showsThrough, squeeze } from "./dom";
import { isPrivate } from "./facts";
import { contentRoles, roleOf } from "./roles";

const maxDepth = 60;

let labelsFor = new Map<Node, Map<string, Element[]>>();
let pseudoBudget = 0;
let counterBudget = 0;

/** Forgets what was looked up, before a pass over a page that may have changed. */
export function resetNames(): void {
  labelsFor = new Map();
  pseudoBudget = 1500; // each look at ::before costs a style calculation
  counterBudget = 20; // each costs a pass over the page
}

/** Like el.labels, which searches the whole document for each field. */
export function labelsOf(el: Element): Element[] {
  if (!el.matches("button,input,meter,output,progress,select,textarea")) return [];
  const wrapper = el.closest("label");
  const found: Element[] = wrapper && !wrapper.hasAttribute("for") && wrapper.control === el ? [wrapper] : [];
  if (!el.id) return found;
  const root = el.getRootNode() as Document | ShadowRoot;
  let byId = labelsFor.get(root);
  if (!byId) {
    const labels = root instanceof Document ? root.getElementsByTagName("label") : root.querySelectorAll("label");
    byId = Map.groupBy([...labels], (label) => label.htmlFor);
    labelsFor.set(root, byId);
  }
  return [...found, ...(byId.get(el.id) ?? [])].sort((a, b) =>
    a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1,
  );
}

/** One computation of a name. */
interface Walk {
  named: Element;
  /** What has had its say. */
  visited: Set<Element>;
  /** It is inside what aria-labelledby names, and so follows no more of those. */
  referred: boolean;
  /** What that names is hidden, so all in it counts. */
  hidden: boolean;
  uses: (source: Element) => void;
}

/** Returns an element's name, and tells `uses` of each element whose text is in it. */
export function nameOf(el: Element, role: string, uses: (source: Element) => void): string {
  const walk: Walk = { named: el, visited: new Set(), referred: false, hidden: false, uses };
  const from = (sources: Element[]): string => {
    sources.forEach(uses);
    return squeeze(sources.map((source) => textOf(source, walk, 0)).join(" "));
  };
  let name =
    labelledBy(el, walk) ||
    squeeze(el.getAttribute("aria-label") ?? "") ||
    from(labelsOf(el)) ||
    native(el) ||
    from(captions(el));
  if (!name && contentRoles.has(role)) {
    uses(el);
    name = squeeze(content(el, walk, 0));
  }
  return (
    name ||
    squeeze(el.getAttribute("title") ?? "") ||
    squeeze(el.getAttribute("placeholder") || el.getAttribute("aria-placeholder") || "")
  );
}

function labelledBy(el: Element, walk: Walk): string {
  if (walk.referred || !el.hasAttribute("aria-labelledby")) return "";
  const texts = referenced(el, "aria-labelledby").map((source) => {
    walk.uses(source);
    const shows =
      source.checkVisibility({ visibilityProperty: true }) || getComputedStyle(source).display === "contents";
    const inner = { ...walk, referred: true, hidden: !shows || source.closest("[aria-hidden=true]") !== null };
    walk.visited.add(source);
    if (source !== walk.named) return textOf(source, inner, 0);
    return (
      own(source) ||
      labelsOf(source)
        .map((label) => textOf(label, inner, 0))
        .join(" ") ||
      content(source, inner, 0)
    );
  });
  return squeeze(texts.join(" "));
}

function own(el: Element): string {
  return squeeze(el.getAttribute("aria-label") ?? "") || native(el);
}

function captions(el: Element): Element[] {
  const tag = { fieldset: "legend", table: "caption", svg: "title" }[el.localName];
  const caption = typeof tag === "string" ? el.querySelector(`:scope > ${tag}`) : null;
  return caption ? [caption] : [];
}

function native(el: Element): string {
  if (el.localName === "img" || el.localName === "area") return squeeze(el.getAttribute("alt") ?? "");
  if (!(el instanceof HTMLInputElement)) return "";
  switch (el.type) {
    case "image":
      return el.alt || el.value || el.title || "Submit";
    case "submit":
      return el.getAttribute("value") ?? "Submit";
    case "reset":
      return el.getAttribute("value") ?? "Reset";
    case "button":
      return el.value;
    case "file":
      return el.multiple ? "Choose Files" : "Choose File";
    default:
      return "";
  }
}

/** Returns the value of a control that lies in another's label, or null if it is no such control. */
function embeddedValue(el: Element, walk: Walk, depth: number): string | null {
  const role = el.hasAttribute("role") || el.matches("input,select,textarea,meter,progress") ? roleOf(el) : "";
  if (/^(slider|spinbutton|meter|progressbar|scrollbar)$/.test(role))
    return (
      el.getAttribute("aria-valuetext") ??
      el.getAttribute("aria-valuenow") ??
      (String((el as HTMLInputElement).value ?? "") || null)
    );
  if (!/^(textbox|searchbox|combobox|listbox)$/.test(role)) return null;
  if (el instanceof HTMLSelectElement) return [...el.selectedOptions].map((option) => option.label).join(" ") || null;
  if (el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement)
    return isPrivate(el) ? null : el.value || null;
  if (role !== "listbox") return content(el, walk, depth);
  return (
    [...el.querySelectorAll("[aria-selected=true]")].map((option) => textOf(option, walk, depth + 1)).join(" ") || null
  );
}

/** Returns what an element adds to the name of another, and whether that stands apart from the words around it. */
function said(el: Element, walk: Walk, depth: number): [text: string, apart: boolean] {
  if (el.localName === "br") return ["", true];
  if (
    el.localName === "slot" ||
    (!el.hasAttributes() && !/^(input|select|textarea|svg|table|fieldset)$/.test(el.localName))
  )
    return [content(el, walk, depth), false];
  const caption = (): string =>
    captions(el)
      .map((part) => part.textContent)
      .join("");
  const stated = labelledBy(el, walk) || (embeddedValue(el, walk, depth) ?? (own(el) || caption()));
  if (stated) return [stated, true];
  const text = el.matches("select,textarea") ? "" : content(el, walk, depth);
  if (text.trim() || el.getAttribute("alt") === "") return [text, false];
  const tip = el.getAttribute("title") ?? el.getAttribute("placeholder");
  return tip && (walk.referred || roleOf(el) !== "") ? [tip, true] : [text, false];
}

function textOf(el: Element, walk: Walk, depth: number): string {
  return said(el, walk, depth)[0];
}

function transformed(text: string, how: string): string {
  if (how === "uppercase") return text.toUpperCase();
  if (how === "lowercase") return text.toLowerCase();
  return how === "capitalize" ? text.replace(/(?<![\p{L}\p{N}'’])\p{L}/gu, (first) => first.toUpperCase()) : text;
}

function content(el: Element, walk: Walk, depth: number, style = getComputedStyle(el)): string {
  if (depth > maxDepth) return "";
  const unseen = !walk.hidden && depth > 0 && style.visibility !== "visible";
  let text = "";
  const add = (child: Node): void => {
    if (child.nodeType === Node.TEXT_NODE && !unseen) text += transformed((child as Text).data, style.textTransform);
    if (!(child instanceof Element) || child === walk.named || /^(script|style|desc|defs)$/.test(child.localName))
      return;
    if (!walk.referred && walk.visited.has(child)) return;
    const look = getComputedStyle(child);
    const hidden = !walk.hidden && isHidden(child, look);
    if (!walk.hidden && (child.getAttribute("aria-hidden") === "true" || (hidden && !showsThrough(child, look))))
      return;
    if (!walk.referred && child.childElementCount > 0 && /^(group|menu|tree)$/.test(roleOf(child))) return;
    const [inner, apart] = hidden ? [content(child, walk, depth + 1, look), false] : said(child, walk, depth + 1);
    text += !apart && (look.display === "inline" || look.display === "contents") ? inner : ` ${inner} `;
  };
  eachChild(el, add);
  if (el.hasAttribute("aria-owns"))
    for (const owned of referenced(el, "aria-owns").filter((other) => !el.contains(other) && !other.contains(el))) {
      text += " ";
      add(owned);
    }
  if (walk.hidden || (pseudoBudget-- <= 0 && (depth > 1 || text.trim() !== ""))) return text;
  return generated(el, "::before") + text + generated(el, "::after");
}

const contentParts = /url\("(?:[^"\\]|\\.)*"\)|"((?:[^"\\]|\\.)*)"|counter\(([\w-]+)/g;

/** Returns the text of a pseudo-element. */
export function generated(el: Element, pseudo: string): string {
  const style = getComputedStyle(el, pseudo);
  const value = style.content;
  if (!/"| \/ /.test(value) || style.visibility !== "visible" || style.display === "none") return "";
  const forms = value.split(/(?<=["')]) \/ /); // what follows a slash is the alternative text
  // Chromium says a counter only there.
  const count = (name?: string): string =>
    name && forms.length > 1 && counterBudget-- > 0 ? String(counterAt(el, pseudo, name)) : "";
  const text = [...(forms.at(-1) ?? "").matchAll(contentParts)]
    .map(([, quoted, counter]) => quoted?.replace(/\\a ?/g, " ").replace(/\\(.)/g, "$1") ?? count(counter))
    .join("");
  return text && (forms.length > 1 || style.display !== "inline") ? ` ${text} ` : text;
}

/** Returns text without the glyphs of icon fonts, which mean nothing to a reader. */
export function legible(text: string): string {
  return /[\p{Co}\u200b]/u.test(text) ? squeeze(text.replace(/[\p{Co}\u200b]/gu, "")) : text;
}
