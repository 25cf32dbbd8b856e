// The value and states of an element.

import { closest, eachChild, referenced, squeeze } from "./dom";
import { isEditor, isTerminal, textIn } from "./editors";
import { isEditingHost } from "./roles";

/** The bits of screen.State. */
export const State = {
  disabled: 1 << 0,
  checked: 1 << 1,
  mixed: 1 << 2,
  selected: 1 << 3,
  expanded: 1 << 4,
  collapsed: 1 << 5,
  pressed: 1 << 6,
  focused: 1 << 7,
  required: 1 << 8,
  invalid: 1 << 9,
  readOnly: 1 << 10,
  secret: 1 << 11,
  oneTime: 1 << 12,
  clickable: 1 << 13,
  offscreen: 1 << 14,
  restless: 1 << 15,
  typed: 1 << 16,
  scrollable: 1 << 17,
  draggable: 1 << 18,
  payment: 1 << 20,
  current: 1 << 21,
  popup: 1 << 22,
  ascending: 1 << 23,
  descending: 1 << 24,
  split: 1 << 25,
  terminal: 1 << 26,
} as const;

export type Field = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

export function isField(el: Element | null): el is Field {
  return el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement || el instanceof HTMLSelectElement;
}

/** Fields that are, or once were, for a password. */
export const passwords = new WeakSet<Element>();

/** What the agent last typed into each field. */
export const typed = new WeakMap<Element, string>();

/** Fields that a form's validation has complained of. */
export const complained = new WeakSet<Element>();

/** Check boxes whose page keeps their aria-checked up to date. That is then their state, whatever their own is. */
export const tickedByScript = new WeakSet<Element>();

export function isSecret(el: Element): boolean {
  if (!(el instanceof HTMLInputElement || el instanceof HTMLTextAreaElement)) return false;
  if (passwords.has(el)) return true;
  const disguised = getComputedStyle(el).getPropertyValue("-webkit-text-security");
  if (
    el.type !== "password" &&
    !/(current|new)-password/.test(el.autocomplete) &&
    (disguised === "none" || disguised === "")
  )
    return false;
  if (
    el.type !== "password" &&
    (disguised === "none" || disguised === "") &&
    !/^pass(word|wd|phrase)?$|password/i.test(`${el.name}${el.id}`) &&
    el.autocomplete !== "current-password"
  ) {
    return false; // "new-password" is also how sites turn autofill off on plain fields
  }
  passwords.add(el);
  return true;
}

/** Reports whether a field takes a card's number or security code. */
export function isPayment(el: Element): boolean {
  if (!(el instanceof HTMLInputElement) || !/^(text|tel|number|password)$/.test(el.type)) return false;
  return (
    /\bcc-(number|csc)\b/i.test(el.getAttribute("autocomplete") ?? "") ||
    /(card|\bcc).?(number|num\b|no\b)|(^|[^a-z])(cvv|cvc|csc)2?($|[^a-z])|card.?(cvv|cvc|code|security)/i.test(
      `${el.name} ${el.id} ${el.ariaLabel} ${el.placeholder}`,
    )
  );
}

/** Reports whether a field's value must never be shown. */
export function isPrivate(el: Element): boolean {
  return isSecret(el) || isPayment(el);
}

/** Reports whether a field's value is to be masked wherever else it appears. A security code could be any year or price. */
export function isWorthMasking(el: HTMLInputElement): boolean {
  return el.value !== "" && (isSecret(el) || (isPayment(el) && el.value.length >= 12));
}

/** Returns an editor's text with one line break between its paragraphs. */
export function editorText(el: Element): string {
  const lines = [""];
  const breakLine = (): void => void (lines.at(-1) === "" || lines.push(""));
  const visit = (node: Node, keepsSpace: boolean): void => {
    if (node instanceof Text) {
      const text = keepsSpace ? node.data : node.data.replace(/[ \t\n]+/g, " ");
      const line = lines.pop() ?? "";
      lines.push(line + (line === "" && !keepsSpace ? text.replace(/^ /, "") : text));
    }
    if (!(node instanceof Element)) return;
    if (node.localName === "br") return void lines.push("");
    const style = getComputedStyle(node);
    if (style.display === "none" || node.matches("[data-slate-placeholder],[data-mce-bogus=all]")) return;
    const block = !style.display.startsWith("inline");
    if (block) breakLine();
    eachChild(node, (child) => visit(child, style.whiteSpaceCollapse !== "collapse"));
    if (block) breakLine();
  };
  visit(el, false);
  return lines
    .join("\n")
    .replace(/\u00a0/g, " ")
    .replace(/[\u200b\ufeff]/g, "")
    .trimEnd();
}

export function heldBy(el: Element, role: string): string {
  if (el instanceof HTMLSelectElement) return [...el.selectedOptions].map((option) => squeeze(option.label)).join(", ");
  if (el instanceof HTMLInputElement) {
    if (el.type === "file") return [...(el.files ?? [])].map((file) => file.name).join(", ");
    return /^(checkbox|radio|submit|reset|button|image)$/.test(el.type) ? "" : el.value;
  }
  if (el instanceof HTMLTextAreaElement) return el.value;
  if (el instanceof HTMLProgressElement) return el.position < 0 ? "" : `${Math.round(el.position * 100)}%`;
  if (el instanceof HTMLMeterElement) return String(el.value);
  if (el instanceof HTMLMediaElement) return el.paused ? "paused" : "playing";
  if (isEditor(el)) return textIn(el);
  if (isEditingHost(el)) return editorText(el);
  if (/^(slider|spinbutton|progressbar|meter)$/.test(role))
    return el.getAttribute("aria-valuetext") ?? el.getAttribute("aria-valuenow") ?? "";
  return "";
}

export function isDisabled(el: Element): boolean {
  return el.matches(":disabled") || closest(el, (outer) => outer.getAttribute("aria-disabled") === "true") !== null;
}

function each(values: string, state: number): Record<string, number> {
  return Object.fromEntries(values.split(" ").map((value) => [value, state]));
}

const ariaStates = new Map<string, Record<string, number>>([
  ["aria-checked", { true: State.checked, mixed: State.mixed }],
  ["aria-pressed", { true: State.pressed, mixed: State.mixed }],
  ["aria-selected", { true: State.selected }],
  ["aria-expanded", { true: State.expanded, false: State.collapsed }],
  ["aria-disabled", { true: State.disabled }],
  ["aria-required", { true: State.required }],
  ["aria-readonly", { true: State.readOnly }],
  ["aria-invalid", { true: State.invalid }],
  ["aria-sort", { ascending: State.ascending, descending: State.descending }],
  ["aria-current", each("true page step location date time", State.current)],
  ["aria-haspopup", each("true menu listbox tree grid dialog", State.popup)],
]);

export function statesOf(el: Element, value: string): number {
  let states = 0;
  for (const name of el.getAttributeNames()) states |= ariaStates.get(name)?.[el.getAttribute(name) ?? ""] ?? 0;
  // What says whether it is open has said already that it opens.
  if (states & (State.expanded | State.collapsed) && el.getAttribute("role") === "combobox") states &= ~State.popup;
  if (el.localName === "summary") states |= el.parentElement?.hasAttribute("open") ? State.expanded : State.collapsed;
  if (el.localName !== "a" && el.matches(":disabled")) states |= State.disabled;
  if (value !== "" && typed.get(el)?.trim() === value.trim()) states |= State.typed;
  if (isTerminal(el)) states |= State.terminal;
  if (!isField(el)) return states;
  if (el.required) states |= State.required;
  if ("readOnly" in el && el.readOnly) states |= State.readOnly;
  if (!el.validity.valid && complained.has(el)) states |= State.invalid;
  if (isSecret(el)) states |= State.secret;
  if (isPayment(el)) states |= State.payment;
  if (el instanceof HTMLInputElement) {
    if ((el.type === "checkbox" || el.type === "radio") && !tickedByScript.has(el))
      states = (states & ~State.checked) | (el.indeterminate ? State.mixed : el.checked ? State.checked : 0);
    if (
      el.autocomplete.includes("one-time-code") ||
      /(^|[^a-z])(t?otp|2fa|mfa|passcode|one.?time)/i.test(`${el.name} ${el.id}`)
    )
      states |= State.oneTime;
    if (boxesFrom(el).length >= 4 && roomIn(el) === 1) states |= State.oneTime | State.split;
  }
  return states;
}

/** Returns how many characters a field takes if it is a box for part of a code, or else 0. */
export function roomIn(el: HTMLInputElement): number {
  if (!/^(text|tel|number|password)$/.test(el.type)) return 0;
  if (el.maxLength > 0 && el.maxLength <= 6 && !el.autocomplete.includes("one-time-code")) return el.maxLength;
  const narrow =
    el.maxLength === 1 ||
    ((el.inputMode === "numeric" || el.type === "tel" || el.autocomplete !== "") &&
      el.offsetWidth > 0 &&
      el.offsetWidth < 1.5 * el.offsetHeight);
  return narrow ? 1 : 0;
}

/** Returns a box of a code with those that follow it. */
export function boxesFrom(el: HTMLInputElement): HTMLInputElement[] {
  if (roomIn(el) === 0) return [];
  for (let [outer, up] = [el.parentElement, 0]; outer && up < 5; outer = outer.parentElement, up++) {
    const fields = [...outer.querySelectorAll<HTMLInputElement>("input:not([type=hidden])")];
    const rest = fields.slice(fields.indexOf(el), fields.indexOf(el) + 17);
    const end = rest.findIndex((box) => roomIn(box) === 0);
    if (end >= 0 || rest.length >= 4 || up === 4 || outer === document.body) return end < 0 ? rest : rest.slice(0, end);
  }
  return [];
}

/** Says why a field is invalid. */
export function complaintOf(el: Element): string {
  const told = [...referenced(el, "aria-errormessage"), ...referenced(el, "aria-describedby")]
    .map((source) => source.textContent)
    .join(" ");
  return (isField(el) ? el.validationMessage : "") || squeeze(told);
}

/** Says what a special input takes. */
export function formatOf(el: Element): string {
  if (!(el instanceof HTMLInputElement)) return "";
  if (el.type === "range") return `${el.min || 0} to ${el.max || 100}`;
  const formats: Record<string, string> = {
    date: "YYYY-MM-DD",
    time: "HH:MM",
    "datetime-local": "YYYY-MM-DDTHH:MM",
    month: "YYYY-MM",
    week: "YYYY-Www",
    color: "#rrggbb",
    file: "upload",
  };
  return formats[el.type] ?? "";
}

/** Returns what can change in a field with no mutation to tell of it. */
export function fingerprint(el: Element): string {
  if (el instanceof HTMLInputElement) return `${+el.checked}${+el.indeterminate}${+el.validity.valid}${el.value}`;
  if (el instanceof HTMLSelectElement) return [...el.selectedOptions].map((option) => option.index).join();
  return el instanceof HTMLMediaElement ? String(el.paused) : (el as HTMLTextAreaElement).value;
}
