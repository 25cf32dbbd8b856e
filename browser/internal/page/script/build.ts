// Turns elements into items, redoing only those that are marked.

import {
  closest,
  controls,
  eachChild,
  isClipped,
  isHidden,
  listeners,
  parentOf,
  shadowOf,
  showsThrough,
  squeeze,
} from "./dom";
import { drawsBox, isUnderstudy, namesControl, standIn } from "./doubles";
import { editorWidgets, inputOf, isEditor, kindOf } from "./editors";
import { complaintOf, fingerprint, formatOf, heldBy, isField, State, statesOf } from "./facts";
import { hintOf } from "./hints";
import { type Item, type Look, look, Mirror } from "./mirror";
import { legible, nameOf, resetNames } from "./names";
import { cellRoles, contentRoles, controlRoles, embedded, isEditingHost, roleOf, targetRoles } from "./roles";
import { Listens } from "./signal";

const maxDepth = 300;
const maxItems = 400_000;
const longPage = 3000; // items
const shown = { visibilityProperty: true, opacityProperty: true };
const unread = new Set("script style head template noscript link meta title defs datalist desc symbol".split(" "));
const childless = new Set("input textarea iframe frame img video audio progress meter".split(" "));

/** The children of an item as they are gathered, and the prose since the last one. */
interface Gathering {
  item: Item;
  children: Item[];
  text: string;
  start: Node | null;
}

export class Builder {
  readonly mirror = new Mirror();
  /** Fields, with what they held when they were last read. */
  readonly fields = new Map<Item, string>();
  /** Items that stay in view when their parents do not. */
  readonly floating = new Set<Item>();
  readonly dialogs = new Set<Item>();
  /** Told of each shadow root that is met. */
  onShadow: (root: ShadowRoot) => void = () => undefined;
  /** Items to redo, and whether all that changed in each came by itself. */
  private readonly dirty = new Map<Item, boolean>();
  /** Elements to redo with all below them. */
  private readonly stale = new Set<Node>();
  private readonly dependents = new WeakMap<Element, Set<Item>>();
  private byItself = false;
  /** Long lists whose ends have been left for later. Null once the host has asked for the whole tree. */
  private abridged: Set<Element> | null = new Set();

  /** Notes that a node has changed, or if deep that anything below it may have. */
  mark(node: Node, deep: boolean, byItself: boolean): void {
    const note = (item: Item): void => void this.dirty.set(item, byItself && (this.dirty.get(item) ?? true));
    if (deep) this.stale.add(node);
    let owned = false;
    for (
      let el = node instanceof Element ? node : node instanceof ShadowRoot ? node.host : parentOf(node);
      el;
      el = parentOf(el)
    ) {
      const item: Item | undefined = owned ? undefined : this.mirror.find(el);
      if (item) note(item);
      owned ||= item !== undefined;
      this.dependents.get(el)?.forEach(note);
    }
  }

  /** Has the next flush read the ends of long lists, and every later one too. */
  readAll(): void {
    for (const list of this.abridged ?? []) this.mark(list, false, false);
    this.abridged = null;
  }

  isDirty(): boolean {
    return this.dirty.size > 0;
  }

  /** Brings the mirror up to date with what has been marked. */
  flush(): void {
    const top = document.documentElement as Element | null;
    if (!top) return;
    if (this.dirty.size === 0 && this.mirror.root?.node === top) return;
    resetNames();
    if (this.mirror.root?.node !== top) {
      this.byItself = false;
      this.mirror.setRoot(this.build(top, "document", getComputedStyle(top), false, true, 0));
    }
    for (const [item, byItself] of this.dirty) {
      this.byItself = byItself;
      this.redo(item);
    }
    this.dirty.clear();
    this.stale.clear();
    this.mirror.collect();
  }

  private redo(item: Item): void {
    const el = item.node;
    if (!(el instanceof Element) || !el.isConnected || !this.mirror.find(el)) return;
    const style = getComputedStyle(el);
    const role =
      item === this.mirror.root ? "document" : this.conceals(el, style) ? null : this.classify(el, style, item.mute);
    if (role !== null && el.localName !== "option") this.build(el, role, style, item.mute, this.stale.has(el), 0);
    else if (item.parent) {
      this.stale.add(el);
      this.redo(item.parent);
    }
  }

  /** Sites hide whole pages from screen readers by mistake, so aria-hidden only hides what takes no input or is put away. */
  conceals(el: Element, style: CSSStyleDeclaration): boolean {
    if (isHidden(el, style)) return true;
    if (!el.hasAttributes()) return false;
    if (el.getAttribute("hidden") === "until-found" || isUnderstudy(el, style)) return true;
    // A list that has closed may be kept for screen readers, a pixel wide.
    if (/^(listbox|menu)$/.test(el.getAttribute("role") ?? "") && isClipped(style))
      if (el.getBoundingClientRect().width <= 1) return true;
    if (el.getAttribute("aria-hidden") !== "true") return false;
    if (!el.matches(controls) && !el.querySelector(controls) && !((listeners.get(el) ?? 0) & Listens.click))
      return true;
    const box = el.getBoundingClientRect();
    return (
      (style.opacity === "0" && !isField(el)) ||
      (box.width > 0 && (box.right + scrollX <= 0 || box.bottom + scrollY <= 0 || box.left >= innerWidth))
    );
  }

  /** Returns the role of an element's item, or null if its content belongs to its parent's. */
  private classify(el: Element, style: CSSStyleDeclaration, mute: boolean): string | null {
    const role = roleOf(standIn(el));
    if (mute)
      return controlRoles.has(role) ||
        role === "group" ||
        role === "menu" ||
        (isClickable(el, style, false) &&
          el.localName !== "label" &&
          !closest(el, (outer) => roleOf(outer) === "button"))
        ? role
        : null;
    if (role) return role;
    const display = style.display;
    if (display !== "inline" && display !== "contents") return "";
    if (el instanceof SVGElement && el.localName === "g" && el.id) return "";
    return isClickable(el, style, true) ||
      (el.hasAttributes() && el.matches("[draggable=true],[tabindex]")) ||
      isChoice(el)
      ? ""
      : null;
  }

  private build(
    el: Element,
    role: string,
    style: CSSStyleDeclaration,
    mute: boolean,
    deep: boolean,
    depth: number,
  ): Item {
    const item = this.mirror.itemOf(el);
    const outer = this.byItself;
    this.byItself = (this.dirty.get(item) ?? outer) && (outer || !deep || this.dirty.has(item));
    this.dirty.delete(item);
    item.style = style;
    item.mute = mute;
    item.concealed = [];
    const source = standIn(el);
    const next = this.describe(item, source, role);

    const into: Gathering = { item, children: [], text: "", start: null };
    if (el instanceof HTMLSelectElement) into.children = this.options(el);
    else if (role === "textbox" && isEditor(el))
      for (const widget of el.querySelectorAll(editorWidgets)) this.gatherElement(widget, into, false, deep, depth + 1);
    else if (isEditingHost(el)) this.depend(item, el);
    else if (!childless.has(el.localName) && role !== "iframe") {
      const spoken = contentRoles.has(role) && !el.hasAttribute("aria-label") && !el.hasAttribute("aria-labelledby");
      const rows = this.abridged && firstRows(el);
      if (rows) {
        this.abridged?.add(el);
        next.unread = el.childElementCount - rows.length;
        for (const row of rows) this.gatherElement(row, into, mute, deep || this.stale.has(row), depth + 1);
      } else this.gather(el, into, mute || spoken || source !== el || namesControl(el), deep, depth);
      if (into.children.length > 0 || !takesText(role, next)) this.endProse(into, style);
      else if (into.text) next.name = prose(into.text, style);
    }
    const gathered = into.children.slice();
    this.finish(item, next, into.children, style);
    if (into.children.length === 0) this.mirror.drop(gathered);
    this.mirror.commit(item, next, into.children, this.byItself);
    this.byItself = outer;
    return item;
  }

  /** Has an item redone whenever anything in source changes. If it has absorbed its children, it also watches what they hide. */
  private depend(item: Item, source: Element, absorbed = false): void {
    if (absorbed) item.concealed = concealedIn(source, this.mirror);
    this.dependents.set(source, (this.dependents.get(source) ?? new Set()).add(item));
  }

  private describe(item: Item, el: Element, role: string): Look {
    const next = look(role);
    if (
      role === "" ||
      role === "paragraph" ||
      role === "document" ||
      (!el.hasAttributes() && (role === "cell" || role === "row" || role === "listitem"))
    )
      return next;
    const editor = role === "textbox" && isEditor(el);
    const name = nameOf((editor && inputOf(el)) || el, role, (source) => this.depend(item, source));
    if (editor) next.hint = kindOf(el);
    if (role === "iframe") next.url = embedded(el);
    if (next.url) next.hint = "a file: read its address";
    next.name = legible(name);
    next.value = heldBy(el, role);
    next.states = statesOf(el, next.value);
    if (next.states & State.invalid) next.hint = complaintOf(el);
    if (!next.name && (controlRoles.has(role) || role === "canvas")) next.hint ||= hintOf(el);
    next.hint ||= formatOf(el);
    if (role === "heading") next.level = Number(el.getAttribute("aria-level") ?? el.localName[1]) || 2;
    if (el instanceof HTMLAnchorElement && !/^(javascript|data):/.test(el.href)) next.url = el.href;
    if (isField(el) || el instanceof HTMLMediaElement) this.fields.set(item, fingerprint(el));
    if (el !== item.node) this.depend(item, el);
    if (role === "dialog" || role === "alertdialog") this.dialogs.add(item);
    return next;
  }

  /** Settles what depends on an item's children. */
  private finish(item: Item, next: Look, children: Item[], style: CSSStyleDeclaration): void {
    const el = item.node as Element;
    const role = next.role;
    if (controlRoles.has(role)) {
      next.target = true;
      const text = onlyText(children);
      if (text && (next.name || next.hint).includes(text)) {
        children.length = 0;
        this.depend(item, el, true);
      }
    } else if (role !== "document" && role !== "iframe" && el.localName !== "body") {
      if (!namesControl(el) && isClickable(el, style, !item.mute) && standsAlone(el, role, children, style))
        next.states |= State.clickable;
      if (el.getAttribute("draggable") === "true" || (/^(grab|move)$/.test(style.cursor) && setsCursor(el, style)))
        next.states |= State.draggable;
      if (
        children.length + next.name.length > 0 &&
        /auto|scroll/.test(style.overflow) &&
        (el.scrollHeight > el.clientHeight + 8 || el.scrollWidth > el.clientWidth + 8)
      ) {
        next.states |= State.scrollable;
      }
      const active =
        (next.states & (State.clickable | State.draggable | State.scrollable)) !== 0 ||
        ((listeners.get(el) ?? 0) & Listens.drop) !== 0 ||
        el.hasAttribute("ondrop");
      if (active && !next.name) this.label(item, next, children);
      const plain = role === "" || role === "paragraph" || role === "listitem";
      next.target =
        active ||
        targetRoles.has(role) ||
        (plain && role !== "paragraph" && next.name !== "" && next.name.length <= 48 && el.localName !== "label");
      if (role === "form" && !next.name) next.target = false;
      if (plain && (next.name || role === "")) next.role = next.name && !active ? "text" : "generic";
    }
    if (role === "form" && !next.name && !next.target) next.role = "generic";
    if (next.role === "") next.role = "generic";
    if (role !== "link" && role !== "cell" && /fixed|absolute|sticky/.test(style.position)) this.floating.add(item);
  }

  /** Names something that takes input, has no role and holds no text of its own. */
  private label(item: Item, next: Look, children: Item[]): void {
    const el = item.node as Element;
    const text = onlyText(children);
    const bare = lines(children, 1).length === 0;
    if (text && next.role !== "row" && !(next.states & State.scrollable)) {
      next.name = text;
      children.length = 0;
      this.depend(item, el, true);
    } else if (bare || next.states & State.scrollable) {
      next.name = squeeze(el.getAttribute("aria-label") ?? el.getAttribute("title") ?? "");
      if (!next.name) next.hint = bare ? hintOf(el) : el.id;
    }
  }

  private gather(el: Element, into: Gathering, mute: boolean, deep: boolean, depth: number, unseen = false): void {
    if (depth > maxDepth || this.mirror.live.size > maxItems) return;
    const root = shadowOf(el);
    if (root) this.onShadow(root);
    eachChild(el, (child) => {
      if (child.nodeType === Node.TEXT_NODE) {
        if (mute || unseen) return;
        into.text += (child as Text).data;
        if (!into.start && /\S/.test((child as Text).data)) into.start = child;
      } else if (child.nodeType === Node.ELEMENT_NODE) {
        this.gatherElement(child as Element, into, mute, deep || this.stale.has(child), depth + 1);
      }
    });
  }

  private gatherElement(el: Element, into: Gathering, mute: boolean, deep: boolean, depth: number): void {
    let item = deep ? undefined : this.mirror.find(el);
    if (!item || this.dirty.has(item)) {
      const tag = el.localName;
      if (unread.has(tag)) return;
      if (tag === "br") {
        into.text += "\n";
        return;
      }
      const style = getComputedStyle(el);
      if (tag === "td" && !mute && this.plainCell(el, style, into)) return;
      if (this.conceals(el, style)) {
        into.item.concealed.push(el);
        if (showsThrough(el, style)) this.gather(el, into, mute, deep, depth, true);
        return;
      }
      const role = this.classify(el, style, mute);
      if (role === null) {
        this.gather(el, into, mute || namesControl(el), deep, depth);
        return;
      }
      item = this.build(el, role, style, mute, deep, depth);
    }
    this.endProse(into, into.item.style);
    into.children.push(item);
  }

  /** Far down a long table, takes a cell that is only text with few looks at its style, which are what costs. */
  private plainCell(el: Element, style: CSSStyleDeclaration, into: Gathering): boolean {
    const text = el.firstChild;
    if (
      this.mirror.live.size < longPage ||
      text?.nodeType !== Node.TEXT_NODE ||
      text.nextSibling ||
      into.start ||
      el.hasAttributes() ||
      listeners.has(el) ||
      this.mirror.known(el) ||
      roleOf(el) !== "cell" ||
      !el.checkVisibility(shown) ||
      style.cursor !== "auto"
    )
      return false;
    const item = this.mirror.itemOf(el);
    const next = look("cell", prose((text as Text).data, style));
    item.style = style;
    this.mirror.commit(item, next, [], this.byItself);
    into.children.push(item);
    return true;
  }

  private endProse(into: Gathering, style: CSSStyleDeclaration | null): void {
    if (into.start && style) {
      const item = this.mirror.itemOf(into.start);
      const next = look("text", prose(into.text, style));
      if (/[^\s\p{Cf}|·•,.:;()[\]/]/u.test(next.name)) {
        this.mirror.commit(item, next, [], this.byItself);
        into.children.push(item);
      }
    }
    into.text = "";
    into.start = null;
  }

  private options(select: HTMLSelectElement): Item[] {
    return [...select.options]
      .filter((option) => !option.hidden)
      .map((option) => {
        const item = this.mirror.itemOf(option);
        this.mirror.commit(item, look("option", squeeze(option.label)), [], this.byItself);
        return item;
      });
  }
}

/** Returns the rows of a long list as far as a first snapshot could reach, unless the rest may hold what it must show or mask. */
function firstRows(list: Element): Element[] | null {
  const step = 400;
  if (!/^(tbody|ul|ol)$/.test(list.localName) || list.childElementCount < 2 * step) return null;
  if (list.querySelector("[type=password],[role=alert],[aria-invalid=true],dialog[open],:focus")) return null;
  const rows = [...list.children];
  for (let end = step; end + step <= rows.length; end += step)
    if ((rows[end - step / 2] as Element).getBoundingClientRect().top > innerHeight) return rows.slice(0, end);
  return null;
}

function prose(text: string, style: CSSStyleDeclaration): string {
  return text.includes("\n") && style.whiteSpaceCollapse !== "collapse" ? text.trim() : squeeze(text);
}

/** Reports whether an item that holds only text takes that text as its name. */
function takesText(role: string, next: Look): boolean {
  return (
    next.name === "" &&
    (role === "" ||
      role === "paragraph" ||
      role === "listitem" ||
      role === "alert" ||
      role === "status" ||
      cellRoles.has(role))
  );
}

function setsCursor(el: Element, style: CSSStyleDeclaration): boolean {
  const parent = parentOf(el);
  return !parent || getComputedStyle(parent).cursor !== style.cursor;
}

function isClickable(el: Element, style: CSSStyleDeclaration, byCursor: boolean): boolean {
  if ((listeners.get(el) ?? 0) & Listens.click) return true;
  if (
    el.hasAttributes() &&
    el.matches("[onclick],[ondblclick],[onmousedown],[onmouseup],[onpointerdown],[oncontextmenu]")
  )
    return true;
  return byCursor && style.cursor === "pointer" && setsCursor(el, style) && !namesControl(el) && !drawsBox(el);
}

/** Reports whether an element's listener is for itself, and not for the many things in it. */
function standsAlone(el: Element, role: string, children: Item[], style: CSSStyleDeclaration): boolean {
  if (role === "row" || role === "menu") return true;
  if (children.length === 0) return el.firstChild !== null || el.getBoundingClientRect().height > 0;
  const words = lines(children, 6).filter((line) => line.look.role === "text").length;
  return style.cursor === "pointer"
    ? words > 0 || !el.querySelector(controls)
    : words < 2 && role !== "form" && !el.querySelector(controls);
}

/** Returns the first few items, of these and those in them, that a snapshot would give a line. */
function lines(items: Item[], limit: number, found: Item[] = []): Item[] {
  for (const item of items) {
    if (found.length >= limit) break;
    if (item.look.name || item.look.hint || item.look.target) found.push(item);
    lines(item.children, limit, found);
  }
  return found;
}

function concealedIn(el: Element, mirror: Mirror): Element[] {
  return [el, ...el.querySelectorAll("*")].slice(0, 200).flatMap((part) => mirror.known(part)?.concealed ?? []);
}

/** Returns the text of children that hold one piece of text and nothing else. */
function onlyText(children: Item[]): string {
  const [first, second] = lines(children, 2);
  return first?.look.role === "text" && !second ? first.look.name : "";
}

/** Reports whether a span stands for itself, as one of those that its parent's listener chooses among, or a thing to hover over. */
function isChoice(el: Element): boolean {
  if (listeners.has(el) || (el.hasAttributes() && el.matches("[onmouseover],[onmouseenter]"))) return true;
  const parent = el.parentElement;
  if (
    !parent ||
    el.localName !== "span" ||
    !(listeners.has(parent) || parent.hasAttribute("onclick") || Object.keys((el as HTMLElement).dataset).length > 0)
  )
    return false;
  return parent.childElementCount > 1 && !el.previousSibling?.nodeValue?.trim() && !el.nextSibling?.nodeValue?.trim();
}
