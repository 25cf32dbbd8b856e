// Runs in an isolated world. It passes on to the host what trace.ts reports,
// and adds what a page cannot forge: that real input came, and what its form's
// fields are.

import { inputs, type Report, Word } from "./causes";
import { on, send } from "./signal";

declare const belayReport: (json: string) => void;

const maxControls = 400;
const maxShown = 2000;
const guarded = /password|cc-number|cc-csc|cc-exp|one-time-code/;

type Control = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

function labelOf(el: Control): string {
  const own = [...(el.labels?.[0]?.childNodes ?? [])].filter((node) => !node.contains(el));
  const text = el.ariaLabel || own.map((node) => node.textContent).join("") || el.getAttribute("placeholder");
  return (text ?? "").replace(/\s+/g, " ").trim().slice(0, 80);
}

/** What each field showed when input first came, and the boxes that were ticked by hand. */
let original = new WeakMap<Control, string>();
const clicked = new WeakSet<EventTarget>();

function shownBy(el: Control): string {
  if (el instanceof HTMLSelectElement) return [...el.selectedOptions].map((option) => option.label).join(", ");
  return el.type === "checkbox" || el.type === "radio" ? ((el as HTMLInputElement).checked ? "on" : "off") : el.value;
}

const fields = (): Control[] => [...document.querySelectorAll<Control>("input,textarea,select")];
const isSecret = (el: Control): boolean => el.type === "password" || guarded.test(el.autocomplete);

function remember(): void {
  for (const el of fields().slice(0, maxControls)) if (!original.has(el)) original.set(el, shownBy(el));
}

/** Tells of a field that a widget has changed, such as a calendar or a pair of lists. */
function changeOf(el: Control): { old: string; new: string } | undefined {
  const [old, now] = [original.get(el), shownBy(el)];
  const told =
    isSecret(el) ||
    (clicked.has(el) && /checkbox|radio/.test(el.type)) ||
    /hidden|file/.test(el.type) ||
    (el.type === "radio" && now === "off");
  if (old === undefined || old === now || told) return undefined;
  return { old: old.slice(0, maxShown).toWellFormed(), new: now.slice(0, maxShown).toWellFormed() };
}

function controls(): object[] {
  return fields()
    .filter((el, i) => (el.name !== "" && i < maxControls) || isSecret(el))
    .map((el) => ({
      name: el.name,
      label: labelOf(el),
      hidden: el.type === "hidden",
      secret: isSecret(el),
      value: isSecret(el) ? el.value : "",
      ...changeOf(el),
    }));
}

function install(): void {
  let carrier: Comment | undefined;
  let [hand, person, touched] = [0, false, -1];
  const report = (what: object): void => belayReport(JSON.stringify(what));
  const onInput = (event: Event): void => {
    if (!event.isTrusted) return;
    if (event.type === "click" && event.target) clicked.add(event.target);
    if (touched === hand) return;
    touched = hand;
    remember();
    report({ kind: "touched", cause: hand });
  };
  const listen = (): void => {
    for (const type of inputs) addEventListener(type, onInput, { capture: true, passive: true });
  };
  const onSent = (): void => {
    const [cause, method, address, size, navigation] = JSON.parse(carrier?.data ?? "") as Report;
    const url = URL.parse(address, document.baseURI);
    const reads = method === "GET" || method === "HEAD";
    if (reads && cause > 0 && !navigation) original = new WeakMap(); // its answer may put another record in the form
    if (!url || (reads && !url.search && !person)) return; // the proxy will not ask
    const known = reads || method === "WEBSOCKET" ? [] : controls();
    report({ kind: "sent", cause, method, url: url.href, size, navigation, controls: known });
  };
  on(document, Word.hello, (event) => {
    if (carrier) return;
    carrier = event.relatedTarget as Comment;
    on(carrier, Word.sent, onSent);
    on(carrier, Word.stored, () => report({ kind: "stored", text: carrier?.data.toWellFormed() }));
  });
  listen();
  Object.defineProperty(globalThis, "belayHand", {
    value: (n: number, isPerson: boolean): void => {
      [hand, person] = [n, isPerson];
      listen(); // document.open removes listeners
      if (carrier) send(carrier, Word.hand, person ? n : -n);
    },
  });
}

if (!Object.hasOwn(globalThis, "belayHand")) install();
