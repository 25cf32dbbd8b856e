// Code editors and terminals. Each draws its own text over a field that takes
// the keys, and is one textbox in the tree.

import { closest, focused } from "./dom";
import { Signal, send } from "./signal";

const classes = /(^|\s)(CodeMirror|cm-content|monaco-editor|ace_editor|xterm)(\s|$)/;
const inputs =
  ":scope > div > textarea:not(.ime-text-area),.CodeMirror-code[contenteditable],.native-edit-context,.ace_text-input,.xterm-helper-textarea";
const drawnLines = ".CodeMirror-line,.cm-line,.view-lines > .view-line,.ace_line,.xterm-rows > div";

/** What an editor holds besides its text: search boxes, suggestions and the like. */
export const editorWidgets = ".CodeMirror-dialog,.find-widget.visible,.suggest-widget.visible,.rename-box,.ace_search";

export function isEditor(el: Element): boolean {
  return el.localName === "div" && classes.test(el.className) && inputOf(el) !== null;
}

export function isTerminal(el: Element): boolean {
  return el.classList.contains("xterm");
}

/** Returns the element that takes an editor's keys. */
export function inputOf(editor: Element): HTMLElement | null {
  return editor.classList.contains("cm-content") ? (editor as HTMLElement) : editor.querySelector(inputs);
}

/** Returns the editor whose keys an element takes, or else the element. */
export function editorOr(el: Element): Element {
  const editor = closest(el, isEditor);
  return editor && inputOf(editor) === el ? editor : el;
}

function modelText(editor: Element, lines: number): string | undefined {
  let text: string | undefined;
  const hear = (event: Event): void => {
    text = String((event as CustomEvent).detail);
  };
  editor.addEventListener(Signal.text, hear);
  send(editor, Signal.ask, lines);
  editor.removeEventListener(Signal.text, hear);
  return text;
}

function drawnText(editor: Element): string {
  return [...editor.querySelectorAll<HTMLElement>(drawnLines)]
    .filter((line) => !line.closest(".CodeMirror-measure"))
    .sort((a, b) => Number.parseFloat(a.style.top) - Number.parseFloat(b.style.top) || 0)
    .map((line) => line.textContent.replace(/\u00a0/g, " ").replace(/[\u200b\u200c]/g, ""))
    .join("\n");
}

/** Returns an editor's text, or a terminal's last lines. */
export function textIn(editor: Element, lines = 40): string {
  const text = modelText(editor, lines) ?? drawnText(editor);
  return isTerminal(editor) ? text.trimEnd() : text.replaceAll("\r\n", "\n");
}

/** Reports whether textIn may leave lines out. */
export function isCut(editor: Element): boolean {
  const lines = [...editor.querySelectorAll<HTMLElement>(".view-lines > .view-line")];
  const height = lines[0]?.offsetHeight ?? 0;
  const fromTop = lines.some((line) => Number.parseFloat(line.style.top) < height);
  const fills = lines.length > 3 && lines.length * height >= editor.clientHeight;
  return lines.length > 0 && (!fromTop || fills) && modelText(editor, 0) === undefined;
}

export function kindOf(editor: Element): string {
  if (isTerminal(editor)) return "terminal";
  return isCut(editor) ? "code editor; only the lines in view: click it and read it" : "code editor";
}

/** Returns all of an editor's text. A Monaco that hides its model gives it only to one who copies it. */
export function wholeText(editor: Element): string {
  const input = inputOf(editor);
  if (!editor.matches(".monaco-editor") || !input || input !== focused() || modelText(editor, 0) !== undefined)
    return textIn(editor, 2000);
  const shown = drawnText(editor);
  if (shown === "") return "";
  const control = (key: string): void => {
    const init = { key: key.toLowerCase(), code: `Key${key}`, keyCode: key.charCodeAt(0), ctrlKey: true };
    input.dispatchEvent(new KeyboardEvent("keydown", { ...init, bubbles: true, cancelable: true }));
  };
  control("A");
  const copied = clip(input, "copy", "").data.getData("text/plain");
  control("U"); // puts the selection back
  return copied.replaceAll("\r\n", "\n") || shown;
}

function clip(input: Element, type: string, text: string): { data: DataTransfer; taken: boolean } {
  const data = new DataTransfer();
  if (text) data.setData("text/plain", text);
  const event = new ClipboardEvent(type, { clipboardData: data, bubbles: true, cancelable: true, composed: true });
  return { data, taken: !input.dispatchEvent(event) };
}

/** Pastes, since an editor would indent typed text and close its brackets. Reports whether it was taken. */
export function paste(editor: Element, text: string): boolean {
  const input = inputOf(editor);
  return input !== null && (clip(input, "paste", text).taken || isTerminal(editor));
}
