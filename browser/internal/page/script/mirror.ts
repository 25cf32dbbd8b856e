// The mirror is the tree of items that the host has a copy of. Each block and
// each element with a role is an item, so a change is redone where it happened
// and only the items that differ are sent.

import { State } from "./facts";

/** What an item says of its element. */
export interface Look {
  role: string;
  name: string;
  value: string;
  states: number;
  level: number;
  url: string;
  hint: string;
  /** It should have a ref. */
  target: boolean;
  /** How many of a long list's last rows have yet to be read. */
  unread: number;
}

/** An item on the wire. The keys are those of page.Record. */
interface Sent {
  i: number;
  r: string;
  n?: string;
  v?: string;
  s?: number;
  l?: number;
  u?: string;
  h?: string;
  t?: true;
  d?: true;
  m?: number;
  /** Children: how many are kept at the start, how many at the end, and the ids between. */
  c?: number[];
}

export function look(role: string, name = ""): Look {
  return { role, name, value: "", states: 0, level: 0, url: "", hint: "", target: false, unread: 0 };
}

export class Item {
  look = look("");
  parent: Item | null = null;
  children: Item[] = [];
  /** Hidden elements that would be in it if they showed. */
  concealed: Element[] = [];
  style: CSSStyleDeclaration | null = null;
  /** Its text is in the name of a control. */
  mute = false;
  inView = false;
  restless = false;
  /** The last action that changed it. */
  causedIn = 0;
  /** What the host last heard. */
  sentChildren: Item[] = [];
  sentName = "";

  constructor(
    readonly id: number,
    /** Its element, or for prose and options the node where it starts. */
    public node: Node,
  ) {}

  get element(): Element {
    return this.node instanceof Element
      ? this.node
      : (this.node.parentElement ?? this.parent?.element ?? document.documentElement);
  }
}

export class Mirror {
  readonly live = new Map<number, Item>();
  /** Items whose look or children the action has changed. */
  readonly affected = new Set<Item>();
  root: Item | null = null;
  action = 1;
  private readonly items = new WeakMap<Node, Item>();
  private readonly outbox = new Set<Item>();
  private dropped: Item[] = [];
  private gone: number[] = [];
  private lastId = 0;

  /** Returns a node's item, which it keeps for life. */
  itemOf(node: Node): Item {
    const known = this.items.get(node);
    if (known) return known;
    const item = new Item(++this.lastId, node);
    this.items.set(node, item);
    return item;
  }

  known(node: Node): Item | undefined {
    return this.items.get(node);
  }

  /** Returns a node's item if that is in the tree. */
  find(node: Node): Item | undefined {
    const item = this.items.get(node);
    return item && this.live.has(item.id) ? item : undefined;
  }

  /** Gives an item its look and children. A change that came by itself makes it restless. */
  commit(item: Item, next: Look, children: Item[], byItself: boolean): void {
    const was = item.look;
    const isNew = !this.live.has(item.id);
    const moved = children.length !== item.children.length || children.some((child, i) => child !== item.children[i]);
    const differs =
      was.role !== next.role ||
      was.name !== next.name ||
      was.value !== next.value ||
      was.states !== next.states ||
      was.hint !== next.hint ||
      was.url !== next.url ||
      was.unread !== next.unread ||
      was.level !== next.level;
    if (moved) {
      for (const child of item.children) {
        if (child.parent !== item) continue;
        child.parent = null;
        this.dropped.push(child);
      }
    }
    for (const child of children) child.parent = item;
    item.children = children;
    item.look = next;
    if (isNew) this.live.set(item.id, item);
    if (isNew || moved || differs || was.target !== next.target || next.states & State.secret) this.outbox.add(item);
    if (!isNew && !moved && !differs) return;
    if (!byItself) {
      item.causedIn = this.action;
      if (this.affected.size < 200) this.affected.add(item);
    }
    item.restless = byItself && item.causedIn !== this.action;
  }

  /** Notes that the title has changed. The root is restless if it did so by itself. */
  retitle(byItself: boolean): void {
    if (!this.root) return;
    if (!byItself) {
      this.root.causedIn = this.action;
      this.affected.add(this.root);
    }
    this.root.restless = byItself && this.root.causedIn !== this.action;
    this.touch(this.root);
  }

  touch(item: Item): void {
    this.outbox.add(item);
  }

  /** Gives up items whose parent speaks for them. */
  drop(items: Item[]): void {
    for (const item of items) {
      item.parent = null;
      this.dropped.push(item);
    }
  }

  /** Takes out of the tree what has lost its parent. */
  collect(): void {
    const remove = (item: Item): void => {
      if (!this.live.delete(item.id)) return;
      this.gone.push(item.id);
      for (const child of item.children) if (child.parent === item) remove(child);
      Object.assign(item, { parent: null, children: [], sentChildren: [], concealed: [], inView: false });
    };
    for (const item of this.dropped) if (!item.parent && item !== this.root) remove(item);
    this.dropped = [];
  }

  setRoot(item: Item): void {
    if (this.root && this.root !== item) this.dropped.push(this.root);
    this.root = item;
  }

  /** Returns what the host has not heard yet. */
  drain(focus: Item | undefined): { items: Sent[]; gone: number[] } {
    const items = [...this.outbox].filter((item) => this.live.has(item.id)).map((item) => encode(item, item === focus));
    const gone = this.gone.filter((id) => !this.live.has(id));
    this.outbox.clear();
    this.gone = [];
    return { items, gone };
  }
}

const maxText = 100_000;

function encode(item: Item, focused: boolean): Sent {
  const { role, name, value, level, url, hint, target, unread } = item.look;
  const states =
    item.look.states |
    (item.inView ? 0 : State.offscreen) |
    (item.restless ? State.restless : 0) |
    (focused ? State.focused : 0);
  const sent: Sent = { i: item.id, r: role };
  if (name) sent.n = name.slice(0, maxText).toWellFormed();
  if (value) sent.v = value.slice(0, maxText).toWellFormed();
  if (states) sent.s = states;
  if (level) sent.l = level;
  if (url) sent.u = url.slice(0, 2000).toWellFormed();
  if (hint) sent.h = hint.toWellFormed();
  if (target) sent.t = true;
  if (unread) sent.m = unread;
  if (states & (State.secret | State.payment) && (item.node as HTMLInputElement).type === "password") sent.d = true;

  const [old, now] = [item.sentChildren, item.children];
  const shared = Math.min(old.length, now.length);
  let [head, tail] = old === now ? [shared, 0] : [0, 0];
  while (head < shared && old[head] === now[head]) head++;
  while (head + tail < shared && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  if (now.length > 0) sent.c = [head, tail].concat(now.slice(head, now.length - tail).map((child) => child.id));
  item.sentChildren = now;
  item.sentName = name;
  return sent;
}
