// Accessible names, by the W3C's computation, and hints for what has none.

import { eachChild, isHidden, referenced, squeeze } from "./dom";
import { contentRoles, roleOf } from "./roles";

const maxDepth = 60;

let labelsFor = new Map<Node, Map<string, Element[]>>();
let pseudoBudget = 0;

/** Forgets what was looked up, before a pass over a page that may have changed. */
export function resetNames(): void {
  labelsFor = new Map();
  pseudoBudget = 1500; // each look at ::before costs a style calculation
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
  return [...found, ...(byId.get(el.id) ?? [])];
}

/** Returns an element's name, and tells `uses` of each element whose text is in it. */
export function nameOf(el: Element, role: string, uses: (source: Element) => void): string {
  const from = (sources: Element[]): string => {
    sources.forEach(uses);
    return squeeze(
      sources.map((source) => (source === el ? own(el) || content(el, el, 0) : textOf(source, el, 0))).join(" "),
    );
  };
  let name =
    from(referenced(el, "aria-labelledby")) ||
    squeeze(el.getAttribute("aria-label") ?? "") ||
    from(labelsOf(el)) ||
    native(el) ||
    from(captions(el));
  if (!name && contentRoles.has(role)) {
    uses(el);
    name = squeeze(content(el, el, 0));
  }
  return (
    name ||
    squeeze(el.getAttribute("title") || el.getAttribute("placeholder") || el.getAttribute("aria-placeholder") || "")
  );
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

/** Returns what an element adds to the name of another. */
function textOf(el: Element, named: Element, depth: number): string {
  if (el instanceof HTMLSelectElement) return [...el.selectedOptions].map((option) => option.label).join(" ");
  if (el instanceof HTMLTextAreaElement) return el.value;
  if (el instanceof HTMLInputElement && /^(text|search|number|range|email|tel|url)$/.test(el.type)) return el.value;
  if (el.localName === "svg") return own(el) || (el.querySelector("title,text")?.textContent ?? "");
  if (el.localName === "br") return " ";
  const labelled =
    depth > 0
      ? referenced(el, "aria-labelledby")
          .map((source) => source.textContent)
          .join(" ")
      : "";
  return (
    labelled || own(el) || content(el, named, depth) || (el.localName === "img" ? (el.getAttribute("title") ?? "") : "")
  );
}

function content(el: Element, named: Element, depth: number): string {
  if (depth > maxDepth) return "";
  let text = "";
  eachChild(el, (child) => {
    if (child.nodeType === Node.TEXT_NODE) text += (child as Text).data;
    if (!(child instanceof Element) || child === named || child.getAttribute("aria-hidden") === "true") return;
    const style = getComputedStyle(child);
    if (isHidden(child, style) || (child.childElementCount > 0 && /^(group|menu|listbox|tree)$/.test(roleOf(child))))
      return;
    const inner = textOf(child, named, depth + 1);
    const joined =
      (style.display === "inline" || style.display === "contents") && !child.matches("img,svg,[aria-label]");
    text += joined ? inner : ` ${inner} `;
  });
  if (depth > 1 || (pseudoBudget-- <= 0 && text.trim() !== "")) return text;
  return generated(el, "::before") + text + generated(el, "::after");
}

function generated(el: Element, pseudo: string): string {
  const style = getComputedStyle(el, pseudo);
  const value = style.content;
  if (!value.endsWith('"') || style.visibility !== "visible" || style.display === "none") return "";
  const spoken = value.split(/(?<=["')]) \/ (?=")/).at(-1) ?? ""; // what follows a slash is the alternative text
  return [...spoken.matchAll(/"((?:[^"\\]|\\.)*)"/g)]
    .map((part) => (part[1] ?? "").replace(/\\a ?/g, " ").replace(/\\(.)/g, "$1"))
    .join("");
}

/** Returns text without the glyphs of icon fonts, which mean nothing to a reader. */
export function legible(text: string): string {
  return /[\p{Co}\u200b]/u.test(text) ? squeeze(text.replace(/[\p{Co}\u200b]/gu, "")) : text;
}

const iconClass =
  /(?:^|\s)(?:fa|bi|mdi|ti|ri|pi|la|icon|icons|glyphicon|octicon|lucide|feather|codicon|ion)[-_]{1,2}(?!solid|regular|light|fw|lg|sm|xs|\dx|only|button|btn)([\w-]+)|(?:^|\s)([\w-]+)[-_]icon(?:\s|$)/;
const plainClass =
  /^(btn|button|icon|ui|svg|fa[srlb]?|active|small|large|primary|item|(css|sc|jsx|jss)-.*|.*[:[\]/].*|[a-z]{1,2}-\d+)$/;

function stem(url: string | null): string {
  if (!url || url.startsWith("data:")) return "";
  return /([^/#?.]+)(?:\.\w+)?(?:\?.*)?$/.exec(url)?.[1] ?? "";
}

function classWords(el: Element | null): string {
  return [...(el?.classList ?? [])]
    .filter((word) => !plainClass.test(word))
    .slice(0, 2)
    .join(" ");
}

/** An icon says what a button looks like, and an id written by a person what it does. */
function withId(el: Element, icon: string): string {
  return icon && /^[a-z_-]{5,40}$/i.test(el.id) ? `${icon} ${el.id.split(/[-_]/).slice(-2).join("-")}` : icon;
}

/** Guesses what an unnamed control is for. */
export function hintOf(el: Element): string {
  const parts = [el, ...[...el.querySelectorAll("*")].slice(0, 8)];
  const first = (read: (part: Element) => string | null | undefined): string => {
    for (const part of parts) {
      const found = legible(squeeze(read(part) ?? ""));
      if (found) return found;
    }
    return "";
  };
  const attribute = (...names: string[]): string =>
    first((part) => names.map((name) => part.getAttribute(name)).find(Boolean));
  const hint =
    attribute(
      "aria-label",
      "title",
      "alt",
      "data-tooltip",
      "data-tooltip-content",
      "data-tip",
      "data-title",
      "data-original-title",
      "data-bs-title",
      "data-placeholder",
    ) ||
    (el.matches("input,select,textarea")
      ? beside(el) || el.getAttribute("name")
      : first((part) => (part.childElementCount === 0 && part.localName !== "style" ? part.textContent : ""))) ||
    attribute("data-icon", "icon", "data-lucide", "data-feather") ||
    withId(
      el,
      first((part) =>
        iconClass
          .exec(part.getAttribute("class") ?? "")
          ?.slice(1)
          .find(Boolean),
      ),
    ) ||
    first((part) =>
      part.matches("use,img,image")
        ? stem(part.getAttribute("href") ?? part.getAttribute("xlink:href") ?? part.getAttribute("src"))
        : "",
    ) ||
    attribute("data-testid", "data-action", "name") ||
    el.id ||
    (el instanceof SVGGeometryElement && el.parentElement?.childElementCount === 1
      ? classWords(el.parentElement)
      : "") ||
    first(classWords);
  return hint.slice(0, 60);
}

/** Returns the short text that stands by a field as its label would. */
function beside(el: Element): string {
  const side = el.matches("[type=checkbox],[type=radio]") ? "nextSibling" : "previousSibling";
  for (let from: Element | null = el, up = 0; from && up < 2; from = from.parentElement, up++) {
    for (let node = from[side]; node; node = node[side]) {
      if (
        node instanceof Element &&
        (node.matches("input,select,textarea,button") || node.querySelector("input,select,textarea,button"))
      )
        return "";
      const text =
        node instanceof HTMLElement
          ? node.checkVisibility()
            ? node.innerText
            : ""
          : node instanceof Text
            ? node.data
            : "";
      if (text.trim()) return text.length <= 40 ? squeeze(text) : "";
    }
  }
  return "";
}
