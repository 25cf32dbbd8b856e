// The connection to a sandbox's display. Being view-only here is a courtesy: it is
// the host's bridge that drops input until the person has taken over.
import type RFB from "@novnc/novnc";
import { credential } from "../api/client";

const keysyms = { control: [0xffe3, 0xffe4], meta: [0xffe9, 0xffeb], enter: 0xff0d, tab: 0xff09 };
const maxPaste = 10_000;

function keysym(character: string): number {
  if (character === "\n") return keysyms.enter;
  if (character === "\t") return keysyms.tab;
  const point = character.codePointAt(0) ?? 0;
  return point < 0x100 ? point : 0x01000000 + point;
}

export class Viewer {
  private rfb?: RFB;
  private inControl = false;
  private closed = new AbortController();

  /** onSize gets the display's size once there is a picture, and undefined when it is lost. */
  constructor(
    private host: HTMLElement,
    private path: string,
    private onSize: (size?: [number, number]) => void,
  ) {
    const { signal } = this.closed;
    host.addEventListener("keydown", (e) => this.intercept(e), { capture: true, signal });
    document.addEventListener("paste", (e) => this.paste(e), { signal });
    this.connect();
  }

  private async connect(): Promise<void> {
    const { default: Connection } = await import("@novnc/novnc");
    if (this.closed.signal.aborted) return;
    const address = location.origin.replace("http", "ws") + this.path;
    const rfb = new Connection(this.host, address, { wsProtocols: ["binary", `bearer.${credential()}`] });
    Object.assign(rfb, { scaleViewport: true, background: "transparent", qualityLevel: 9 });
    rfb.addEventListener("connect", () => {
      const canvas = this.host.querySelector("canvas");
      if (canvas) this.onSize([canvas.width, canvas.height]);
      this.control(this.inControl);
    });
    rfb.addEventListener("disconnect", () => {
      this.rfb = undefined;
      if (this.closed.signal.aborted) return;
      this.onSize(undefined);
      setTimeout(() => this.connect(), 1000);
    });
    this.rfb = rfb;
    this.control(this.inControl);
  }

  control(inControl: boolean): void {
    this.inControl = inControl;
    if (this.rfb) Object.assign(this.rfb, { viewOnly: !inControl, focusOnClick: inControl });
    const canvas = this.host.querySelector("canvas");
    canvas?.setAttribute("tabindex", inControl ? "0" : "-1");
    canvas?.setAttribute("aria-label", "The run's display");
    if (inControl) this.rfb?.focus({ preventScroll: true });
  }

  /** Keeps two chords from the sandbox: paste, and the keyboard's way out. */
  private intercept(e: KeyboardEvent): void {
    if ((e.ctrlKey || e.metaKey) && !e.altKey && e.key.toLowerCase() === "v") e.stopPropagation();
    if (e.shiftKey && e.key === "Escape") {
      e.stopPropagation();
      e.preventDefault();
      document.querySelector<HTMLElement>(".controls .primary")?.focus();
    }
  }

  /** Types the pasted text, so that it never rests in a clipboard that the agent could read later. */
  private paste(e: ClipboardEvent): void {
    if (!this.inControl || !this.host.contains(document.activeElement)) return;
    e.preventDefault();
    for (const held of [...keysyms.control, ...keysyms.meta]) this.rfb?.sendKey(held, null, false);
    const text = e.clipboardData?.getData("text/plain") ?? "";
    // A copied line's own ending would submit the form.
    for (const character of text.replace(/\r/g, "").replace(/\n$/, "").slice(0, maxPaste)) {
      this.rfb?.sendKey(keysym(character), null);
    }
  }

  close(): void {
    this.closed.abort();
    this.rfb?.disconnect();
  }
}
