// Typing into fields, and choosing among options.

import { codeEditors, Refusal } from "./aim";
import { closest, focused, listeners, shadowOf, squeeze } from "./dom";
import { editorText, formatOf, isDisabled, isPrivate, typed } from "./facts";
import { isEditingHost } from "./roles";
import { Listens } from "./signal";

const textFields =
  "textarea,input:not([type=hidden],[type=checkbox],[type=radio],[type=file],[type=submit],[type=reset],[type=button],[type=image])";

/** Returns the field that an element is, labels or holds. */
export function fieldOf(el: Element): Element | null {
  if (el.matches(textFields)) return el;
  if (el instanceof HTMLElement && el.isContentEditable) return closest(el, isEditingHost) ?? el;
  if (el instanceof HTMLLabelElement && el.control) return fieldOf(el.control);
  const inner = [...(shadowOf(el) ?? el).querySelectorAll(`${textFields},[contenteditable]`)].filter((field) =>
    field.checkVisibility(),
  );
  return inner.length === 1 ? (inner[0] ?? null) : null;
}

/** How the host should enter text into a field that is ready for it. */
export interface Entry {
  /** The value is set already: the field has a picker, and takes no plain typing. */
  done: boolean;
  /** It is an editor, whose text only a key can select. */
  editor: boolean;
  empty: boolean;
  secret: boolean;
  /** Who listens for keys: 0 nobody, 1 an editor or something around the field, 2 a one-line field itself. */
  keys: number;
}

function announce(el: Element): void {
  el.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  el.dispatchEvent(new Event("change", { bubbles: true }));
}

/** Focuses a field and selects what it holds. */
export function prepare(el: Element, text: string): Entry {
  if (isDisabled(el)) throw new Refusal("disabled", "is disabled.");
  if (el.matches("[readonly],[aria-readonly=true]"))
    throw new Refusal("read_only", "is read-only. If it opens a picker, click it.");
  const listens = (node: Element): boolean =>
    ((listeners.get(node) ?? 0) & Listens.key) !== 0 || node.matches("[onkeydown],[onkeyup],[onkeypress]");
  const entry: Entry = {
    done: false,
    editor: isEditingHost(el) || el.closest(codeEditors) !== null,
    empty: false,
    secret: isPrivate(el),
    keys: listens(el) && el instanceof HTMLInputElement ? 2 : closest(el, listens) || listeners.has(document) ? 1 : 0,
  };
  (el as HTMLElement).focus({ preventScroll: true });
  if (!el.contains(focused()) && !(el === document.body && el instanceof HTMLElement && el.isContentEditable)) {
    throw new Refusal("not_focusable", "did not take the focus. Click it, and type into what opens.");
  }
  typed.set(el, text);
  if (el instanceof HTMLInputElement && formatOf(el)) {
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
    announce(el);
    entry.done = true;
  } else if (el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement) {
    entry.empty = el.value === "" && el.validity.valid && !entry.editor;
    el.select();
  }
  return entry;
}

/** Pastes into a code editor, which would indent typed text and close its brackets. Reports whether it took it. */
export function paste(el: Element, text: string): boolean {
  if (!el.closest(`${codeEditors},.cm-editor`)) return false;
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  return !el.dispatchEvent(
    new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true, composed: true }),
  );
}

/** Returns what a field holds, and whether that is the text. */
export function readBack(el: Element, text: string): { got: string; ok: boolean } {
  const editor = el.closest(codeEditors)?.querySelector(".CodeMirror-code,.view-lines,.ace_text-layer");
  if (editor instanceof HTMLElement) {
    const lines = [...editor.querySelectorAll(".CodeMirror-line,.view-line,.ace_line")]
      .map((line) => line.textContent)
      .join("\n");
    const bare = (part: string): string => part.replace(/[\s\u200b]+/g, "");
    return { got: lines, ok: bare(lines) === bare(text) };
  }
  if (!(el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement)) {
    const got = editorText(el);
    const lines = (part: string): string => part.split("\n").map(squeeze).join("\n").trim();
    return { got, ok: lines(got) === lines(text) };
  }
  let got = el.value;
  if (el.maxLength === 1 && text.length > 1) {
    // A code with a box for each character.
    const boxes = [
      ...(closest(
        el,
        (outer) => outer.querySelectorAll("input[maxlength='1']").length > 1,
      )?.querySelectorAll<HTMLInputElement>("input[maxlength='1']") ?? [el]),
    ];
    got = boxes
      .slice(boxes.indexOf(el as HTMLInputElement))
      .map((box) => box.value)
      .join("");
  }
  if (el.type === "range" || el.type === "number")
    return { got, ok: got === text || (got !== "" && Number(got) === Number(text)) };
  if (el.type === "color" || el.type === "datetime-local")
    return { got, ok: got.toLowerCase() === text.trim().replace(" ", "T").toLowerCase() };
  return { got, ok: got === (formatOf(el) ? text.trim() : text) };
}

/** Returns the choice that has a label, or failing that a value, or failing that the label in another letter case. */
export function pick<T>(
  choices: T[],
  wanted: string,
  label: (choice: T) => string,
  value: (choice: T) => string | null,
): T | undefined {
  const plain = squeeze(wanted);
  return (
    choices.find((choice) => label(choice) === plain) ??
    choices.find((choice) => value(choice) === wanted) ??
    choices.find((choice) => label(choice).toLowerCase() === plain.toLowerCase())
  );
}

export function noSuchOption(wanted: string, labels: string[]): Refusal {
  const listed = labels
    .slice(0, 30)
    .map((label) => JSON.stringify(label.slice(0, 60).toWellFormed()))
    .join(", ");
  return new Refusal(
    "no_such_option",
    `has no option ${JSON.stringify(wanted)}. It has ${listed || "none"}${labels.length > 30 ? ` and ${labels.length - 30} more` : ""}.`,
  );
}

function optionsFor(select: HTMLSelectElement, values: string[]): (HTMLOptionElement | undefined)[] {
  return values.map((wanted) =>
    pick(
      [...select.options],
      wanted,
      (option) => squeeze(option.label),
      (option) => option.value,
    ),
  );
}

export function choose(select: HTMLSelectElement, values: string[]): void {
  if (isDisabled(select)) throw new Refusal("disabled", "is disabled.");
  if (!select.multiple && values.length !== 1) throw new Refusal("bad_value", "takes exactly one value.");
  const chosen = optionsFor(select, values);
  chosen.forEach((option, i) => {
    if (!option)
      throw noSuchOption(
        values[i] ?? "",
        [...select.options].map((other) => squeeze(other.label)),
      );
    if (option.matches(":disabled"))
      throw new Refusal("disabled", `has its option ${JSON.stringify(values[i])} disabled.`);
  });
  select.focus({ preventScroll: true });
  if (readChoice(select, values).ok) return;
  for (const option of select.options) option.selected = chosen.includes(option);
  announce(select);
}

export function readChoice(select: HTMLSelectElement, values: string[]): { got: string; ok: boolean } {
  const wanted = new Set(optionsFor(select, values));
  const now = [...select.selectedOptions];
  return {
    got: now.map((option) => squeeze(option.label)).join(", "),
    ok: now.length === wanted.size && now.every((option) => wanted.has(option)),
  };
}
