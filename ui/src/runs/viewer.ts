// The connection to a sandbox's display. Being view-only here is a courtesy: it is
// the host's bridge that drops input until the person has taken over.
import type RFB from "@novnc/novnc";
import { provenCredential } from "../api/credential";

const keysyms = { control: 0xffe3, v: 0x76, held: [0xffe1, 0xffe2, 0xffe4, 0xffe9, 0xffeb, 0xfe03] };
const maxPaste = 100_000;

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
    const credential = await provenCredential().catch(() => undefined);
    if (this.closed.signal.aborted) return;
    if (credential === undefined) return void setTimeout(() => this.connect(), 1000);
    const address = location.origin.replace("http", "ws") + this.path;
    const rfb = new Connection(this.host, address, { wsProtocols: ["binary", `bearer.${credential}`] });
    Object.assign(rfb, { scaleViewport: true, background: "transparent", qualityLevel: 9 });
    let connected = false;
    rfb.addEventListener("connect", () => {
      connected = true;
      const canvas = this.host.querySelector("canvas");
      if (canvas) this.onSize([canvas.width, canvas.height]);
      this.control(this.inControl);
    });
    rfb.addEventListener("disconnect", () => {
      this.rfb = undefined;
      if (this.closed.signal.aborted) return;
      this.onSize(undefined);
      setTimeout(() => this.connect(), connected ? 50 : 1000);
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

  /** Keeps from noVNC the keys that it would get wrong, and the keyboard's way out. */
  private intercept(e: KeyboardEvent): void {
    // Chromium misreads the first press of a character that the display's US keyboard lacks.
    if (this.path.endsWith("/browser") && /^\P{ASCII}$/u.test(e.key) && !e.metaKey && (!e.ctrlKey || e.altKey)) {
      e.stopPropagation();
      e.preventDefault();
      this.insert(e.key);
    }
    if ((e.ctrlKey || e.metaKey) && !e.altKey && e.key.toLowerCase() === "v") e.stopPropagation();
    if (e.shiftKey && e.key === "Escape") {
      e.stopPropagation();
      e.preventDefault();
      document.querySelector<HTMLElement>(".controls .primary")?.focus();
    }
  }

  private paste(e: ClipboardEvent): void {
    if (!this.host.contains(document.activeElement)) return;
    e.preventDefault();
    this.insert((e.clipboardData?.getData("text/plain") ?? "").slice(0, maxPaste));
  }

  /** Pastes through the display's clipboard, from which the host withdraws the text when control returns. */
  private insert(text: string): void {
    if (!this.inControl || !this.rfb) return;
    this.rfb.clipboardPasteFrom(text);
    for (const key of keysyms.held) this.rfb.sendKey(key, null, false);
    this.rfb.sendKey(keysyms.control, null, true);
    this.rfb.sendKey(keysyms.v, null);
    this.rfb.sendKey(keysyms.control, null, false);
  }

  close(): void {
    this.closed.abort();
    this.rfb?.disconnect();
  }
}
