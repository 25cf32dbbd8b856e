// Runs in an isolated world of each document, where the page's scripts cannot
// reach it. The host calls the methods of Page through `belay`.

import { frameSpace, Guard, locate, Refusal, type Spot, through, type Verdict } from "./aim";
import { Builder } from "./build";
import { Chooser } from "./choice";
import { readDatabases, writeDatabase } from "./databases";
import { closest, contains, elementAt, focused, listeners, nextFrame, referenced } from "./dom";
import { standIn } from "./doubles";
import { editorOr } from "./editors";
import { complained, isDisabled, isField, isWorthMasking, State } from "./facts";
import { fieldOf, keysOf, Typist } from "./fields";
import { visibleHTML } from "./html";
import type { Item } from "./mirror";
import { nameOf } from "./names";
import { Toasts, tipsOf } from "./news";
import { controlRoles, roleOf } from "./roles";
import { type Scrolled, scrollPages } from "./scroll";
import { type Occasion, type Quiet, Settler } from "./settle";
import { Listens } from "./signal";
import { boxOf, Viewport } from "./viewport";
import { Watcher } from "./watch";

/** What came of an action that the tree cannot show. */
interface Ending {
  changed: boolean;
  complaints: string[];
  restyled: string;
  /** Messages that came and went. */
  passed: string[];
  /** The item that keys moved the focus to, or 0. */
  focus: number;
}

class Page {
  private readonly builder = new Builder();
  private readonly mirror = this.builder.mirror;
  private readonly watcher = new Watcher(this.builder);
  private readonly viewport = new Viewport(this.builder);
  private readonly settler = new Settler(this.mirror, this.watcher, () => this.refresh());
  private readonly guard = new Guard();
  private focus: Item | undefined;
  readonly typist = new Typist(this.builder, (id) => this.item(id).element);
  readonly chooser = new Chooser(
    this.builder,
    (id) => this.item(id).element,
    () => this.refresh(),
  );
  private readonly toasts = new Toasts();
  /** Where the action's first key went. */
  private keyed: Element | null = null;
  private complaints = new Map<Element, string>();
  private submitter: Element | null = null;
  private unsynced = false;

  private refresh(reuse = false): void {
    this.watcher.refresh(this.viewport.items, reuse);
  }

  private item(id: number): Item {
    const item = this.mirror.live.get(id);
    if (!item?.node.isConnected) throw new Refusal("stale_ref", "is no longer on the page. Take a snapshot.");
    return item;
  }

  /** Returns the item that an element is in: a control if there is one. */
  private itemAround(from: Element | null): Item | undefined {
    const label = closest(from, (el) => el instanceof HTMLLabelElement || controlRoles.has(roleOf(el)));
    const start =
      label instanceof HTMLLabelElement && label.control && this.mirror.find(label.control) ? label.control : from;
    const takesInput = (el: Element): boolean => {
      const look = this.mirror.find(el)?.look;
      return look !== undefined && (controlRoles.has(look.role) || (look.states & State.clickable) !== 0);
    };
    const el = closest(start, takesInput) ?? closest(start, (outer) => this.mirror.find(outer) !== undefined);
    return el ? this.mirror.find(el) : undefined;
  }

  /** Returns what has changed since the last call. */
  sync(): object {
    this.builder.readAll();
    this.refresh(true);
    return this.delta();
  }

  private delta(): object {
    this.viewport.update();
    const active = focused();
    const focus = active && active !== document.body ? this.mirror.find(editorOr(active)) : undefined;
    for (const item of focus === this.focus ? [] : [focus, this.focus]) if (item) this.mirror.touch(item);
    this.focus = focus;
    this.unsynced = false;
    this.watcher.onAnyChange = () => {
      this.unsynced = true;
    };
    const secrets = [...this.watcher.entered].map(([el, text]) => [this.mirror.itemOf(el).id, text.toWellFormed()]);
    this.watcher.entered.clear();
    return {
      ...this.mirror.drain(focus),
      root: this.mirror.root?.id ?? 0,
      title: document.title.toWellFormed(),
      modal: this.viewport.modal(),
      secrets: Object.fromEntries(secrets),
    };
  }

  /** Resolves when something has changed since the last sync, or after ms: not every change is a mutation. */
  async changed(ms: number): Promise<void> {
    if (this.unsynced) return nextFrame();
    await new Promise<void>((resolve) => {
      this.watcher.onAnyChange = () => {
        this.unsynced = true;
        resolve();
      };
      setTimeout(resolve, ms);
    });
  }

  /** Returns the values of the password fields that the tree leaves out. */
  hiddenSecrets(): Record<number, string> {
    const found = [...document.getElementsByTagName("input")].filter(isWorthMasking);
    return Object.fromEntries(found.map((el) => [this.mirror.itemOf(el).id, el.value.toWellFormed()]));
  }

  /** Starts an action: from here on, changes may be its effect. */
  begin(): void {
    this.refresh(true);
    this.guard.listen();
    this.watcher.listen();
    for (const type of ["click", "keydown"]) addEventListener(type, this.onSubmitter, true);
    addEventListener("invalid", this.onInvalid, true);
    this.watcher.setActing(true);
    this.settler.begin();
    this.mirror.action++;
    this.mirror.affected.clear();
    this.complaints = new Map();
    this.submitter = null;
    this.keyed = null;
    this.toasts.begin();
    this.watcher.onNews = this.toasts.notice;
  }

  private readonly onSubmitter = (event: Event): void => {
    const el = event.composedPath()[0];
    if (event.type === "keydown" && event.isTrusted) this.keyed ??= cursor();
    if (el instanceof Element && (!(event instanceof KeyboardEvent) || event.key === "Enter")) {
      this.submitter =
        closest(el, (outer) =>
          outer.matches(event.type === "click" ? "button,[type=submit],[type=image],[type=button]" : "input"),
        ) ?? this.submitter;
    }
  };

  private readonly onInvalid = (event: Event): void => {
    const el = event.target as Element;
    const form = (this.submitter as HTMLButtonElement | null)?.form;
    if (!isField(el) || !this.submitter || (form && form !== el.form)) return;
    complained.add(el);
    this.builder.mark(el, false, false);
    const name = nameOf(el, "", () => undefined) || el.name;
    this.complaints.set(
      el,
      `${JSON.stringify(name.slice(0, 60))}: ${JSON.stringify(el.validationMessage.slice(0, 200))}`.toWellFormed(),
    );
  };

  /** Waits for what the action started. Most actions end here, so the answer has what end and sync would say. */
  async quiet(occasion: Occasion, budget: number, frames: number): Promise<Quiet & { ending: Ending; delta: object }> {
    const state = await this.settler.quiet(occasion, budget, frames);
    return { ...state, ending: this.ending(), delta: this.delta() };
  }

  /** Gives an action that has shown nothing a last moment to. */
  linger(ms: number): Promise<boolean> {
    return this.settler.change(ms);
  }

  /** Ends an action. */
  end(): Ending {
    this.refresh(true);
    this.watcher.setActing(false);
    const ending = this.ending();
    this.complaints.clear();
    this.watcher.clickChanges.clear();
    return ending;
  }

  /** Reports whether the fields' complaints held the action back. A plain button's script may only have asked if they have any. */
  private stopped(): boolean {
    if (!this.submitter?.matches("[type=button]") || this.complaints.has(focused() ?? document.body)) return true;
    return [...this.mirror.affected].every((item) => this.complaints.has(item.element));
  }

  private ending(): Ending {
    let restyled = "";
    for (const [el, changes] of this.watcher.clickChanges) {
      for (const [name, old] of changes) {
        const now = el.getAttribute(name);
        const subtle = /focus|ripple|hover|tooltip|describedby/i.test(`${name} ${now} ${old}`);
        if (!subtle && (now ?? "") !== (old ?? "") && el.isConnected)
          restyled ||= `${el.localName} now has ${name}=${JSON.stringify((now ?? "").slice(0, 80))}`.toWellFormed();
      }
    }
    const now = this.keyed && cursor();
    const moved = now && now !== this.keyed && now !== document.body;
    const focus = moved ? ((this.mirror.find(now) ?? this.itemAround(now))?.id ?? 0) : 0;
    return {
      changed: this.mirror.affected.size > 0,
      complaints: this.stopped() ? [...this.complaints.values()].slice(0, 8) : [],
      restyled,
      passed: this.toasts.passed(),
      focus,
    };
  }

  /** Returns where input reaches an item. For a click, it must be enabled and the guard is armed. */
  async aim(id: number, use: "click" | "point"): Promise<Spot> {
    const item = this.item(id);
    const known = item.sentName;
    if (use === "click" && isDisabled(standIn(item.element))) throw new Refusal("disabled", "is disabled.");
    const spot = await locate(item, this.watcher);
    this.builder.flush();
    if (
      this.item(id).look.name !== known &&
      controlRoles.has(item.look.role) &&
      !/^[\d\W]*$/.test(difference(known, item.look.name))
    ) {
      throw new Refusal("stale_ref", "has just changed its name. Take a snapshot.");
    }
    if (use === "click") this.guard.arm(item.element);
    return spot;
  }

  /** Returns an item's middle and box as they are, without scrolling. */
  place(id: number): Spot {
    const box = boxOf(this.item(id));
    const [left, top, right, bottom] = [
      Math.max(box.left, 0),
      Math.max(box.top, 0),
      Math.min(box.right, innerWidth),
      Math.min(box.bottom, innerHeight),
    ];
    return { x: (left + right) / 2, y: (top + bottom) / 2, box: [left, top, right, bottom], scrolled: false };
  }

  /** Scrolls an item into view, whatever lies over it, and says whether that took scrolling. */
  async reveal(id: number): Promise<Spot> {
    const item = this.item(id);
    const before = boxOf(item);
    const { x, y, box } = this.place(id);
    const whole = box[3] - box[1] >= Math.min(before.height, innerHeight / 2) - 1 && box[2] > box[0];
    if (!whole || !contains(item.element, elementAt(x, y)))
      item.element.scrollIntoView({ block: whole ? "nearest" : "center", inline: "nearest", behavior: "instant" });
    const after = boxOf(item);
    const scrolled = after.x !== before.x || after.y !== before.y;
    if (scrolled) await nextFrame();
    return { ...this.place(id), scrolled };
  }

  async through(id: number, spot: Spot, use: "click" | "point" | "place"): Promise<Spot> {
    const frame = this.item(id).element;
    const outer = await through(frame, spot, use !== "place");
    if (use === "click") this.guard.arm(frame);
    return outer;
  }

  /** Returns what became of the click. */
  verdict(): Verdict {
    return this.guard.disarm();
  }

  /** Answers a call that was sent along with a click, once that is over. */
  async afterClick(method: "verdict" | "quiet", ...args: Parameters<Page["quiet"]>): Promise<unknown> {
    await this.guard.over();
    return method === "verdict" ? this.verdict() : this.quiet(...args);
  }

  /** Returns the item at a point, and for a frame the point inside it. */
  at(x: number, y: number): { id: number; x: number; y: number } {
    const hit = elementAt(x, y);
    const isFrame = hit !== null && roleOf(hit) === "iframe";
    const { left, top, scale } = isFrame ? frameSpace(hit) : { left: 0, top: 0, scale: 1 };
    return {
      id: (isFrame ? this.mirror.find(hit) : this.itemAround(hit))?.id ?? 0,
      x: (x - left) / scale,
      y: (y - top) / scale,
    };
  }

  /** Returns the item that keys go to, or with enter the one that Enter would press. */
  keyTarget(id: number, enter: boolean): number {
    const el = id ? this.item(id).element : focused();
    const form = enter && el instanceof HTMLInputElement && !/submit|button|image|reset/.test(el.type) ? el.form : null;
    const submit = [...(form?.elements ?? [])].find((field) =>
      field.matches("button:not([type=button],[type=reset]),[type=submit]"),
    );
    return (
      (
        (submit && this.mirror.find(submit)) ??
        (el && el !== document.body ? (this.mirror.find(el) ?? this.itemAround(el)) : undefined)
      )?.id ?? 0
    );
  }

  focusOn(id: number): void {
    const el = this.item(id).element;
    if (isDisabled(el)) throw new Refusal("disabled", "is disabled.");
    if (contains(el, focused())) return;
    const takesFocus = (outer: Element): boolean =>
      (outer as HTMLElement).tabIndex >= 0 || outer.matches("[tabindex],[contenteditable],.native-edit-context");
    (closest(keysOf(fieldOf(el) ?? el), takesFocus) as HTMLElement | null)?.focus();
  }

  /** Returns what an item shows before it is hovered over, or after. If the pointer is there already, all of that is news. */
  tips(id: number, after: boolean): string[] {
    const el = this.item(id).element;
    return !after && el.matches(":hover") ? [] : tipsOf(el, after);
  }

  scroll(id: number, across: number, down: number): Scrolled {
    const panes = [...this.viewport.items]
      .filter((item) => item.look.states & State.scrollable)
      .map((item) => item.element);
    const from = id || this.viewport.modal()[0];
    return scrollPages(from ? this.item(from).element : null, across, down, panes);
  }

  scrolled(): { x: number; y: number } {
    return { x: scrollX, y: scrollY };
  }

  html(id: number): string {
    return visibleHTML(id ? this.item(id).element : document.documentElement, (frame) => this.idOf(frame));
  }

  stored(): { name: string; value: string }[] {
    return Object.keys(localStorage).map((name) => ({ name, value: localStorage.getItem(name) ?? "" }));
  }

  restore(items: { name: string; value: string }[] | null): void {
    for (const { name, value } of items ?? []) localStorage.setItem(name, value);
  }

  readonly readDatabases = readDatabases;
  readonly writeDatabase = writeDatabase;

  idOf(el: Element): number {
    return this.mirror.itemOf(el).id;
  }

  element(id: number): Element {
    return standIn(this.item(id).element);
  }

  /** Says how an item takes files, as far as can be told without clicking it. */
  takesFiles(id: number): "one" | "many" | "drop" | "" {
    const input = this.fileInput(id);
    if (input) return input.hasAttribute("multiple") ? "many" : "one";
    const takesDrops = (el: Element): boolean =>
      ((listeners.get(el) ?? 0) & Listens.drop) !== 0 || el.hasAttribute("ondrop");
    return closest(this.element(id), takesDrops) && !controlRoles.has(this.item(id).look.role) ? "drop" : "";
  }

  /** Returns the file input that an item is or holds. */
  fileInput(id: number): Element | null {
    const el = this.element(id);
    const inner = el.matches("input[type=file]") ? [el] : [...el.querySelectorAll("input[type=file]")];
    if (inner[0] && isDisabled(inner[0])) throw new Refusal("disabled", "is disabled.");
    return inner.length === 1 ? (inner[0] ?? null) : null;
  }
}

/** Returns what has the focus, or the option that it says is active. */
function cursor(): Element | null {
  const el = focused();
  return el && (referenced(el, "aria-activedescendant")[0] ?? el);
}

/** Returns the part of b that lies between what it shares with a at both ends. */
function difference(a: string, b: string): string {
  let [head, tail] = [0, 0];
  while (head < b.length && a[head] === b[head]) head++;
  while (head + tail < b.length && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  return b.slice(head, b.length - tail);
}

/** Tells the host that the page is being printed. */
declare function belayPrints(nothing: string): void;

type Method = (...args: unknown[]) => unknown;

if (!Object.hasOwn(globalThis, "belay")) {
  const page = new Page();
  // A method is the page's own, or as in "typist.paste" that of one of its parts.
  const run = (method: string, args: unknown[]): unknown => {
    const [part = "", name] = method.split(".");
    const owner = name ? (Reflect.get(page, part) as object) : page;
    return Reflect.apply(Reflect.get(owner, name ?? part) as Method, owner, args);
  };
  const answer = (value: unknown): string => JSON.stringify({ value });
  const refuse = (error: unknown): string => {
    if (error instanceof Refusal) return JSON.stringify({ reason: error.reason, message: error.message });
    throw error;
  };
  // One string is much cheaper to send than a tree of values. A frame whose
  // scripts are blocked runs no promises, so what can be answered at once is.
  const call = (method: string, ...args: unknown[]): string | Promise<string> => {
    try {
      const value = run(method, args);
      return value instanceof Promise ? value.then(answer, refuse) : answer(value);
    } catch (error) {
      return refuse(error);
    }
  };
  addEventListener("beforeprint", (event) => event.isTrusted && belayPrints(""));
  Object.defineProperty(globalThis, "belay", { value: { call, page } });
}
