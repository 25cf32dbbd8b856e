// Notices what changes in the page, and whether the agent's action caused it.

import type { Builder } from "./build";
import { listeners, nextFrame, nextTask, shadows } from "./dom";
import { standIn } from "./doubles";
import { fingerprint, isWorthMasking, passwords, tickedByScript } from "./facts";
import type { Item } from "./mirror";
import { Cause, on, Signal, send } from "./signal";

/** Up to this many items, each capture checks them all for what no mutation tells of. */
const smallPage = 1500;
/** For this many milliseconds, a check is as good as another if no input has come since. */
const sweepLife = 12;
/** Up to this many elements, all below one whose attribute changed are read again. */
const smallSubtree = 400;

export class Watcher {
  /** An action, or the page's loading, is under way. */
  acting = true;
  /** When each element's style was last set, as an animation by script does. */
  readonly restyled = new WeakMap<Node, number>();
  /** What has scrolled in the last few frames, with the event that told of it. */
  readonly scrolling = new WeakMap<EventTarget, Event>();
  /** Attributes that the click itself changed, with what they were. */
  readonly clickChanges = new Map<Element, Map<string, string | null>>();
  /** Called on each mutation that the action may have caused. */
  onChange: () => void = () => undefined;
  /** Called on each mutation. */
  onAnyChange: () => void = () => undefined;
  /** Called with each node whose content the action may have changed. */
  onNews: (node: Node) => void = () => undefined;
  /** Passwords that have been entered, by field. */
  readonly entered = new Map<Element, string>();
  private carrier: Comment | null = null;
  private cause: number = Cause.unknown;
  private clicking = false;
  private started = false;
  private sweepAll = false;
  private sweptAt = -Infinity;
  private readonly observed = new WeakSet<Node>();
  private readonly observer = new MutationObserver((records) => this.note(records));
  private readonly ticks = new WeakMap<Node, { count: number; at: number }>();

  constructor(private readonly builder: Builder) {
    on(document, Signal.hello, (event) => this.connect(event.relatedTarget as Comment));
    builder.onShadow = (root) => {
      this.observe(root);
      root.addEventListener("scroll", this.onScroll, true);
    };
    new MutationObserver(notePasswords).observe(document, {
      subtree: true,
      attributeFilter: ["type"],
      attributeOldValue: true,
    });
    this.listen();
  }

  /** Adds the window's listeners. Doing so again is harmless, and document.open removes them. */
  listen(): void {
    for (const type of ["pointerdown", "pointerup", "click", "keydown", "keyup", "input", "change"])
      addEventListener(type, this.onInput, true);
    addEventListener("scroll", this.onScroll, true);
    document.addEventListener("load", this.onLoad, true);
  }

  /** Counts in frames, because on a busy machine any time may pass between two. */
  private readonly onScroll = (event: Event): void => {
    const pane = event.target === document ? document.documentElement : event.target;
    if (!pane) return;
    this.scrolling.set(pane, event);
    void nextFrame()
      .then(nextFrame)
      .then(nextFrame)
      .then(() => this.scrolling.get(pane) === event && this.scrolling.delete(pane));
  };

  private readonly onInput = (event: Event): void => {
    const el = event.composedPath()[0];
    if (el instanceof HTMLInputElement && event.type === "input" && isWorthMasking(el)) this.entered.set(el, el.value);
    if (!event.isTrusted || !this.started) return;
    this.sweptAt = -Infinity;
    this.runs(Cause.action);
    this.clicking = event.type === "click";
    void nextTask().then(() => {
      this.runs(Cause.unknown);
      this.clicking = false;
    });
  };

  private readonly onLoad = (event: Event): void => {
    if (event.target instanceof HTMLLinkElement) this.sweepAll = true;
  };

  private connect(carrier: Comment): void {
    if (this.carrier) return;
    this.carrier = carrier;
    on(carrier, Signal.listens, (event) =>
      this.listens((event.relatedTarget as Node | null) ?? document, event.detail),
    );
    on(carrier, Signal.running, (event) => {
      this.runs(event.detail);
      if (event.detail === Cause.push)
        void nextTask().then(() => this.cause === Cause.push && this.runs(Cause.unknown));
    });
    on(carrier, Signal.output, (event) => {
      if (!this.started || !(event.relatedTarget instanceof Element)) return;
      this.builder.mark(event.relatedTarget, false, false);
      this.onChange();
      this.onAnyChange();
    });
    on(carrier, Signal.root, () => {
      const root = carrier.getRootNode();
      if (!(root instanceof ShadowRoot)) return;
      shadows.set(root.host, root);
      on(root, Signal.listens, (event) => this.listens(event.target as Node, event.detail));
      if (this.started && root.host.isConnected) this.builder.mark(root.host, true, !this.acting);
    });
  }

  private listens(node: Node, kind: number): void {
    const known = listeners.get(node) ?? 0;
    listeners.set(node, known | kind);
    if (this.started && !(known & kind) && node.isConnected && node !== document) this.builder.mark(node, false, true);
  }

  private runs(cause: number): void {
    this.note(this.observer.takeRecords());
    this.cause = cause;
  }

  private observe(root: Node): void {
    if (this.observed.has(root)) return;
    this.observed.add(root);
    this.observer.observe(root, {
      subtree: true,
      childList: true,
      characterData: true,
      attributes: true,
      attributeOldValue: true,
    });
  }

  setActing(acting: boolean): void {
    this.note(this.observer.takeRecords());
    this.acting = acting;
    if (this.carrier) send(this.carrier, Signal.action, acting ? 1 : 0);
    if (!acting) return;
    this.clickChanges.clear();
    this.sweptAt = -Infinity;
  }

  /** Returns how soon the action's next timer is due, of those no longer than limit. */
  due(limit: number): number | null {
    if (!this.carrier) return null;
    send(this.carrier, Signal.due, limit);
    return this.carrier.data === "" ? null : Number(this.carrier.data);
  }

  /** Reports whether the page has asked for another frame. */
  drawing(): boolean {
    if (this.carrier) send(this.carrier, Signal.drawing);
    return Boolean(this.carrier?.data);
  }

  /** Decides whether a change to a node came by itself, and keeps count of those that do. */
  private byItself(node: Node): boolean {
    if (this.acting && this.cause === Cause.action) return false;
    const now = performance.now();
    const tick = this.ticks.get(node) ?? { count: 0, at: 0 };
    if (now - tick.at > 5000) tick.count = 0;
    if (this.acting && this.cause === Cause.unknown) return tick.count >= 2;
    if (now - tick.at > 4) tick.count++;
    tick.at = now;
    this.ticks.set(node, tick);
    return !this.acting || this.cause !== Cause.frame || tick.count >= 2; // a render loop also draws what a click did
  }

  private note(records: MutationRecord[]): void {
    let caused = false;
    for (const record of records) {
      const node = record.target;
      const byItself = this.byItself(record.type === "characterData" ? (node.parentNode ?? node) : node);
      caused ||= !byItself;
      if (!byItself) for (const part of [node, ...record.addedNodes]) this.onNews(part);
      if (record.attributeName) {
        this.noteAttribute(node as Element, record.attributeName, record.oldValue, byItself);
        continue;
      }
      if (node.nodeName === "TITLE" || node.parentNode?.nodeName === "TITLE") {
        this.builder.mirror.retitle(byItself);
        continue;
      }
      this.builder.mark(node, false, byItself);
      if (node.nodeName === "STYLE" || node.nodeName === "HEAD") this.sweepAll = true;
      for (const added of record.addedNodes)
        if (added.nodeType === Node.ELEMENT_NODE) this.builder.mark(added, true, byItself);
    }
    if (caused) this.onChange();
    if (records.length > 0) this.onAnyChange();
  }

  private noteAttribute(el: Element, name: string, old: string | null, byItself: boolean): void {
    if (name === "type" && old?.toLowerCase() === "password") passwords.add(el);
    if (old === el.getAttribute(name)) return;
    if (name === "aria-checked" && old !== null && el.hasAttribute(name)) tickedByScript.add(el);
    if (name === "style" || name === "transform") this.restyled.set(el, performance.now());
    if (this.clicking && !byItself) {
      const changes = this.clickChanges.get(el) ?? new Map<string, string | null>();
      if (!changes.has(name)) this.clickChanges.set(el, changes.set(name, old));
    }
    const small = !el.getElementsByTagName("*")[smallSubtree];
    this.sweepAll ||= !small;
    this.builder.mark(el, small || name === "disabled" || name === "open", byItself);
  }

  /** Brings the mirror up to date. Styles, values and the like change with no mutation, so they are checked, unless a check of a moment ago will do. */
  refresh(inView: Iterable<Item>, reuse: boolean): void {
    const { builder } = this;
    const { live } = builder.mirror;
    this.observe(document);
    this.note(this.observer.takeRecords());
    const swept = reuse && !this.sweepAll && !builder.isDirty() && performance.now() - this.sweptAt < sweepLife;
    if (this.started && !swept) {
      for (const item of this.sweepAll || live.size <= smallPage ? live.values() : inView) {
        const el = item.node as Element;
        if (item.style && item.parent && builder.conceals(el, item.style)) builder.mark(el, true, !this.acting);
        for (const hidden of item.concealed)
          if (hidden.isConnected && !builder.conceals(hidden, getComputedStyle(hidden)))
            builder.mark(hidden, true, !this.acting);
      }
      for (const [item, held] of builder.fields) {
        if (!live.has(item.id)) builder.fields.delete(item);
        else if ((item.inView || builder.fields.size <= smallPage) && fingerprint(standIn(item.element)) !== held)
          builder.mark(item.node, false, !this.acting);
      }
    }
    this.started = true;
    this.sweepAll = false;
    builder.flush();
    if (!swept) this.sweptAt = performance.now();
  }
}

function notePasswords(records: MutationRecord[]): void {
  for (const record of records)
    if (record.oldValue?.toLowerCase() === "password") passwords.add(record.target as Element);
}
