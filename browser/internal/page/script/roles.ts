// ARIA roles, as Chromium maps HTML to them.

import { closest, parentOf } from "./dom";
import { isEditor } from "./editors";

function set(words: string): Set<string> {
  return new Set(words.split(" "));
}

export const controlRoles = set(
  "button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio option radio searchbox slider spinbutton switch tab textbox treeitem",
);

/** Roles that are named by what they hold. */
export const contentRoles = set(
  "button checkbox heading link menuitem menuitemcheckbox menuitemradio option radio switch tab tooltip treeitem",
);

export const cellRoles = set("cell gridcell columnheader rowheader");

/** Roles that are worth a ref although they take no input. */
export const targetRoles = set(
  "alertdialog application article canvas dialog form grid heading iframe img main menu region row table tabpanel tree treegrid video",
);

const otherRoles = set(
  "alert banner complementary contentinfo figure group list listitem log menubar meter navigation paragraph progressbar radiogroup search status tablist toolbar",
);

/** Roles that are worth a line only if they have a name. */
const namedRoles = set("blockquote definition feed marquee math note rowgroup scrollbar separator term timer");

/** The same for tags, and for roles that are told as another. */
const namedTags = new Map(
  Object.entries({
    blockquote: "blockquote",
    dl: "list",
    hr: "separator",
    math: "math",
    tbody: "rowgroup",
    tfoot: "rowgroup",
    thead: "rowgroup",
  }),
);
const namedAliases = new Map(Object.entries({ directory: "list", document: "group" }));

function isLabelled(el: Element): boolean {
  return el.hasAttribute("aria-label") || el.hasAttribute("aria-labelledby");
}

const byTag = new Map(
  Object.entries({
    article: "article",
    aside: "complementary",
    audio: "video",
    button: "button",
    canvas: "canvas",
    details: "group",
    dialog: "dialog",
    embed: "iframe",
    fieldset: "group",
    figure: "figure",
    frame: "iframe",
    h1: "heading",
    h2: "heading",
    h3: "heading",
    h4: "heading",
    h5: "heading",
    h6: "heading",
    iframe: "iframe",
    li: "listitem",
    main: "main",
    menu: "list",
    meter: "meter",
    nav: "navigation",
    object: "iframe",
    ol: "list",
    output: "status",
    p: "paragraph",
    progress: "progressbar",
    search: "search",
    summary: "button",
    table: "table",
    td: "cell",
    textarea: "textbox",
    tr: "row",
    ul: "list",
    video: "video",
    form: "form",
    option: "option",
  }),
);

const byInputType = new Map(
  Object.entries({
    button: "button",
    checkbox: "checkbox",
    file: "button",
    image: "button",
    number: "spinbutton",
    radio: "radio",
    range: "slider",
    reset: "button",
    search: "searchbox",
    submit: "button",
  }),
);

/** Returns an element's role, or "" if it has none worth telling. */
export function roleOf(el: Element): string {
  if (isEditor(el)) return "textbox";
  const stated = el.getAttribute("role");
  if (stated === null) return isEditingHost(el) ? "textbox" : implicitRole(el);
  for (const word of stated.toLowerCase().split(/\s+/)) {
    if (word === "image") return "img";
    if ((word === "none" || word === "presentation") && !el.matches("a[href],button,input,select,textarea,iframe"))
      return "";
    if ([controlRoles, contentRoles, cellRoles, targetRoles, otherRoles].some((roles) => roles.has(word))) {
      return el.localName === "iframe" ? "iframe" : word;
    }
    const named = namedRoles.has(word) ? word : namedAliases.get(word);
    if (named && isLabelled(el) && !isEditingHost(el) && el.localName !== "iframe") return named;
  }
  return isEditingHost(el) ? "textbox" : implicitRole(el);
}

export function isEditingHost(el: Element): boolean {
  if (!el.hasAttribute("contenteditable") && !(el.localName === "body" && document.designMode === "on")) return false;
  return (
    el instanceof HTMLElement &&
    el.isContentEditable &&
    (el.localName === "body" || !el.parentElement?.isContentEditable)
  );
}

function implicitRole(el: Element): string {
  const tag = el.localName;
  switch (tag) {
    case "a":
    case "area":
      return el.hasAttribute("href") || el.hasAttribute("xlink:href") ? "link" : "";
    case "input": {
      const input = el as HTMLInputElement;
      const role = byInputType.get(input.type) ?? "textbox";
      return input.list && (role === "textbox" || role === "searchbox") ? "combobox" : role;
    }
    case "select":
      return (el as HTMLSelectElement).multiple || (el as HTMLSelectElement).size > 1 ? "listbox" : "combobox";
    case "img":
      return el.getAttribute("alt") || (el.getAttribute("title") && !el.hasAttribute("alt")) || isLabelled(el)
        ? "img"
        : "";
    case "svg":
      return isLabelled(el) || el.querySelector(":scope > title") ? "img" : "";
    case "th":
      return /^row/.test(el.getAttribute("scope") ?? "") ||
        (!el.hasAttribute("scope") && el.parentElement?.querySelector(":scope > td:not(:empty)"))
        ? "rowheader"
        : "columnheader";
    case "section":
      return isLabelled(el) || el.hasAttribute("title") ? "region" : "";
    case "header":
    case "footer":
      if (closest(parentOf(el), (outer) => outer.matches("article,aside,main,nav,section,[role=main]"))) return "";
      return tag === "header" ? "banner" : "contentinfo";
    case "object":
    case "embed":
      return (el as HTMLObjectElement).contentWindow || embedded(el) ? "iframe" : "";
    default:
      if (namedTags.has(tag) && isLabelled(el)) return namedTags.get(tag) ?? "";
      return byTag.get(tag) ?? (el.hasAttribute("aria-live") && el.getAttribute("aria-live") !== "off" ? "status" : "");
  }
}

/** Returns the address of the file that an element embeds, if it is no page or picture. */
export function embedded(el: Element): string {
  const address =
    el instanceof HTMLObjectElement
      ? el.data
      : el instanceof HTMLEmbedElement || el instanceof HTMLIFrameElement
        ? el.src
        : "";
  const type = el.getAttribute("type") ?? "";
  const isFile =
    el instanceof HTMLIFrameElement
      ? /\.pdf($|[?#])/i.test(address)
      : !/^(image|text\/html)/.test(type) && !/\.(svg|html?)($|[?#])/i.test(address);
  return isFile && /^http/.test(address) ? address : "";
}
