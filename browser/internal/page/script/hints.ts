// Guesses at what a control is for, where it has no name.

import { squeeze } from "./dom";
import { legible } from "./names";
import { isEditingHost } from "./roles";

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
  // What a field holds says nothing of what it is for.
  const holds = el.matches("select") || isEditingHost(el);
  const parts = [el, ...(holds ? [] : [...el.querySelectorAll("*")].slice(0, 8))];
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
      : holds
        ? beside(el) || "rich text editor"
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
