// Typing into fields, and reading back what they hold.

import { Refusal } from "./aim";
import type { Builder } from "./build";
import { closest, contains, delay, focused, listeners, nextFrame, shadowOf, squeeze } from "./dom";
import { editorOr, inputOf, isEditor, isTerminal, paste, textIn, wholeText } from "./editors";
import { boxesFrom, editorText, formatOf, isDisabled, isPrivate, passwords, roomIn, typed } from "./facts";
import { sameMasked } from "./masks";
import { isEditingHost, roleOf } from "./roles";
import { Listens } from "./signal";

const textFields =
  "textarea,input:not([type=hidden],[type=checkbox],[type=radio],[type=file],[type=submit],[type=reset],[type=button],[type=image])";

const paragraphs = "p,h1,h2,h3,h4,h5,h6,pre,code,span,cite,figcaption,li,td,th,summary";

/** The editors that make a paragraph of each line of an inserted text. Others may show it and not take it in. */
const takesBreaks = ".ProseMirror,.mce-content-body";

/** Selects all that an editor holds, from inside its first block to inside its last: some know no place between blocks. */
function selectText(host: Element): void {
  const inner = (el: Element, side: "firstChild" | "lastChild"): Element => {
    const child = el[side];
    const isBlock = child instanceof HTMLElement && child.isContentEditable && /^(p|div|h\d)$/.test(child.localName);
    return isBlock ? inner(child, side) : el;
  };
  const last = inner(host, "lastChild");
  getSelection()?.setBaseAndExtent(inner(host, "firstChild"), 0, last, last.childNodes.length);
}

/** Reports whether an element is a scripted control whose number only keys change. */
function isStepped(el: Element): boolean {
  return (
    /^(slider|spinbutton)$/.test(roleOf(el)) &&
    el.hasAttribute("aria-valuenow") &&
    !el.matches(textFields) &&
    !isEditingHost(el)
  );
}

/** Returns the field that an element is, labels or holds. */
export function fieldOf(el: Element): Element | null {
  if (isEditor(el) || el.matches(`${textFields},.native-edit-context`)) return editorOr(el);
  if (el instanceof HTMLElement && el.isContentEditable) return editorOr(closest(el, isEditingHost) ?? el);
  if (el instanceof HTMLLabelElement && el.control) return fieldOf(el.control);
  const inner = [
    ...(shadowOf(el) ?? el).querySelectorAll(`${textFields},[contenteditable],.native-edit-context`),
  ].filter((field) => field.checkVisibility() && !field.matches(".ime-text-area"));
  return inner.length === 1 && inner[0] ? editorOr(inner[0]) : isStepped(el) ? el : null;
}

/** Reports whether a field takes no typing. A list's may say so only by wanting neither keyboard nor pointer. */
export function isReadOnly(field: Element): boolean {
  return (
    field.matches("[readonly],[aria-readonly=true]") ||
    (field.matches("[role=combobox][inputmode=none]") && getComputedStyle(field).pointerEvents === "none")
  );
}

/** Returns the element that takes a field's keys. */
export function keysOf(field: Element): HTMLElement {
  if (isStepped(field) && !field.hasAttribute("tabindex"))
    return field.querySelector("[tabindex]") ?? (field as HTMLElement);
  return (isEditor(field) && inputOf(field)) || (field as HTMLElement);
}

/** How the host should enter text into a field that is ready for it. */
export interface Entry {
  /** A picker's value is set already. The others are typed or pasted into, but a stepper takes arrow keys, and a paragraph can hold no others. A document hears of its structure only by keys. */
  kind: "text" | "paragraph" | "document" | "picker" | "code" | "terminal" | "stepper";
  /** The text for each box, if it is split over several. */
  parts: string[];
  empty: boolean;
  secret: boolean;
  /** Who listens for keys: 0 nobody, 1 an editor or something around the field, 2 a one-line field itself. */
  keys: number;
  /** The key that takes a slider its last step. */
  nudge?: string;
}

export interface Reading {
  got: string;
  ok: boolean;
}

export function announce(el: Element): void {
  el.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  el.dispatchEvent(new Event("change", { bubbles: true }));
}

/** Sets a picker. A slider whose page listens for keys stops a step short, since the page may take its value only from a real key: this returns that key. */
function setPicker(el: HTMLInputElement, text: string, keyed: boolean): string | undefined {
  const before = el.value;
  const wanted = el.type === "datetime-local" ? text.trim().replace(" ", "T") : text.trim();
  el.value = wanted;
  const rejected =
    el.type === "range"
      ? wanted === "" || Number.isNaN(Number(wanted))
      : el.type === "color"
        ? !/^#[0-9a-f]{6}$/i.test(wanted)
        : wanted !== "" && el.value === "";
  if (rejected) {
    el.value = before;
    throw new Refusal("bad_value", `takes ${formatOf(el)}.`);
  }
  const goal = el.valueAsNumber;
  if (keyed && el.type === "range" && el.step !== "any" && el.value !== before) {
    el.stepDown();
    if (el.valueAsNumber === goal) el.stepUp();
  }
  const nudge = el.valueAsNumber < goal ? "ArrowUp" : el.valueAsNumber > goal ? "ArrowDown" : undefined;
  announce(el);
  return nudge;
}

/** Shares a text out among boxes, if it fills a run of them exactly and would not fit in the first. */
function partsFor(boxes: HTMLInputElement[], text: string): string[] {
  const rest = [...text.replace(/[\s/.-]/g, "")];
  const parts: string[] = [];
  for (const box of boxes) {
    if (rest.length < roomIn(box)) break;
    parts.push(rest.splice(0, roomIn(box)).join(""));
  }
  return rest.length === 0 && parts.length > 1 ? parts : [];
}

function bare(text: string): string {
  return text.replace(/\s+/g, "");
}

/** Types into one field at a time. */
export class Typist {
  private field: Element | null = null;
  private boxes: HTMLInputElement[] = [];
  private parts: string[] = [];
  /** What a terminal showed before. */
  private shown = "";

  constructor(
    private readonly builder: Builder,
    private readonly element: (id: number) => Element,
  ) {}

  /** Focuses an item's field, or with id 0 the focused one, and selects what it holds. */
  prepare(id: number, text: string, secret: boolean): Entry | Promise<Entry> {
    const el = this.take(id);
    const listens = (node: Element): boolean =>
      ((listeners.get(node) ?? 0) & Listens.key) !== 0 || node.matches("[onkeydown],[onkeyup],[onkeypress]");
    const keys =
      listens(el) && el instanceof HTMLInputElement ? 2 : closest(el, listens) || listeners.has(document) ? 1 : 0;
    this.boxes = el instanceof HTMLInputElement ? boxesFrom(el) : [];
    this.parts = partsFor(this.boxes, text);
    const entry: Entry = { kind: "text", parts: this.parts, empty: false, secret: isPrivate(el), keys };
    typed.set(el, text);
    this.builder.mark(el, false, false);
    if (secret) for (const box of this.boxes.slice(0, this.parts.length)) passwords.add(box);
    if (isEditor(el)) {
      this.shown = textIn(el);
      return {
        ...entry,
        kind: isTerminal(el) ? "terminal" : "code",
        empty: isTerminal(el) || this.shown === "",
        keys: 0,
      };
    }
    if (isStepped(el)) return { ...entry, kind: "stepper" };
    if (el instanceof HTMLInputElement && formatOf(el))
      return { ...entry, kind: "picker", nudge: setPicker(el, text, keys > 0) };
    if (el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement) {
      el.select();
      return { ...entry, empty: el.value === "" && el.validity.valid };
    }
    // A rich editor places its own caret when it gets the focus, and hears of a selection a moment later.
    // Control+a will not do: in an empty block, some take it to mean the whole document.
    return nextFrame().then(async () => {
      const empty = editorText(el) === "" && !el.querySelector("img");
      if (!empty) selectText(el);
      await nextFrame();
      const kind = el.matches(paragraphs) ? "paragraph" : el.matches(takesBreaks) ? "text" : "document";
      return { ...entry, kind, empty, keys: 0 };
    });
  }

  private take(id: number): Element {
    const from = id ? this.element(id) : focused();
    const el = from && (from !== document.body || id || document.body.isContentEditable) ? fieldOf(from) : null;
    if (!el) {
      const advice =
        from instanceof HTMLSelectElement
          ? "is a list of options. Use select."
          : "takes no text. Give a textbox, or click this and type into what opens.";
      throw new Refusal("not_editable", advice);
    }
    if (isDisabled(el)) throw new Refusal("disabled", "is disabled.");
    if (isReadOnly(el)) throw new Refusal("read_only", "is read-only. If it opens a picker, click it.");
    keysOf(el).focus({ preventScroll: true });
    if (!contains(el, focused()) && !(el === document.body && document.body.isContentEditable))
      throw new Refusal("not_focusable", "did not take the focus. Click it, and type into what opens.");
    this.field = el;
    return el;
  }

  /** Readies one of the boxes. */
  box(index: number): void {
    this.boxes[index]?.focus();
    this.boxes[index]?.select();
  }

  paste(text: string): boolean {
    return this.field !== null && paste(this.field, text);
  }

  /** Returns a stepper's value and bounds. */
  async gauge(): Promise<Record<string, number | null>> {
    await nextFrame();
    const read = (name: string): number => Number.parseFloat(this.field?.getAttribute(`aria-value${name}`) ?? "");
    return { now: read("now"), min: read("min"), max: read("max") };
  }

  /** Returns what the field holds, and whether that is the text. */
  readBack(text: string): Reading | Promise<Reading> {
    // Some pages replace a field as it is typed into.
    const el = this.field?.isConnected ? this.field : fieldOf(focused() ?? document.documentElement);
    if (!el) return { got: "", ok: false };
    if (isEditor(el)) return this.awaitEditor(el, text);
    if (this.parts.length > 0) {
      const got = this.boxes
        .slice(0, this.parts.length)
        .map((box) => box.value)
        .join("");
      return { got, ok: got.toUpperCase() === this.parts.join("").toUpperCase() };
    }
    if (isStepped(el)) {
      const got = el.getAttribute("aria-valuenow") ?? "";
      return { got, ok: Math.abs(Number(got) - Number(text)) < 1e-9 };
    }
    if (!(el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement)) {
      const got = editorText(el);
      const lines = (part: string): string => part.split("\n").map(squeeze).join("\n").trim();
      return { got, ok: lines(got) === lines(text) };
    }
    const got = el.value;
    if (el.type === "range" || el.type === "number")
      return { got, ok: got === text || (got !== "" && Number(got) === Number(text)) };
    if (el.type === "color" || el.type === "datetime-local")
      return { got, ok: got.toLowerCase() === text.trim().replace(" ", "T").toLowerCase() };
    return {
      got,
      ok: got === (formatOf(el) ? text.trim() : text) || (/^(text|tel)$/.test(el.type) && sameMasked(got, text)),
    };
  }

  /** A terminal's echo comes from a server, and an editor may ask one how to paste. */
  private async awaitEditor(el: Element, text: string): Promise<Reading> {
    const last = bare(text.trimEnd().split("\n").at(-1) ?? "");
    const starting = isTerminal(el) && this.shown === ""; // its shell has yet to show a prompt
    for (const deadline = performance.now() + (starting ? 12_000 : 2500); ; await delay(50)) {
      let got = textIn(el);
      if (!isTerminal(el) && got !== text) got = wholeText(el);
      const count = (part: string): number => bare(part).split(last).length;
      const echoed =
        last === "" || (got !== this.shown && (bare(got).endsWith(last) || count(got) > count(this.shown)));
      const ok = isTerminal(el) ? echoed : got === text;
      if (ok || performance.now() > deadline)
        return { got: (isTerminal(el) ? got.slice(-200) : got).toWellFormed(), ok };
    }
  }
}
