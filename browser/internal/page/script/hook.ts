// Runs in the page's own world, before its scripts. It reports what an isolated
// world cannot see: which elements have listeners, closed shadow roots, and
// whether a timer belongs to the agent's action or was ticking anyway.

import { answerForEditors, catchTerminal } from "./models";
import { Cause, Listens, on, Signal, send, type unseen } from "./signal";
import { type Callable, wrap } from "./wrap";

const carrier = document.createComment("");
const now = performance.now.bind(performance);
const later = queueMicrotask.bind(window);

const announced = new WeakSet<ShadowRoot>();

function announce(root: ShadowRoot): void {
  if (announced.has(root)) return;
  announced.add(root);
  root.append(carrier);
  send(carrier, Signal.root);
  carrier.remove();
}

const kinds = new Map<unknown, number>();
for (const type of ["click", "dblclick", "mousedown", "mouseup", "pointerdown", "pointerup", "contextmenu"])
  kinds.set(type, Listens.click);
for (const type of ["keydown", "keyup", "keypress"]) kinds.set(type, Listens.key);
for (const type of ["mouseenter", "mouseover", "pointerenter"]) kinds.set(type, Listens.hover);
kinds.set("drop", Listens.drop);

function report(target: unknown, kind: number): void {
  if (!(target instanceof Element)) {
    if (kind === Listens.key) send(carrier, Signal.listens, kind);
    return;
  }
  const root = target.getRootNode();
  if (root instanceof ShadowRoot) {
    announce(root);
    send(target, Signal.listens, kind); // as relatedTarget, it would be replaced by its host
  } else {
    send(carrier, Signal.listens, kind, target);
  }
}

let action = 1; // loading the page is the first
let acting = true;
let cause: number = Cause.unknown;
let depth = 0;
let spoke = false; // the action has sent something, so what a server pushes may be its answer
const pending = new Map<number | object, { delay: number; due: number }>(); // frames have negative ids
const frames = new Set<number>(); // that anyone has asked for
const loops = new WeakMap<object, number>(); // when each callback was last scheduled by the page itself

/** Runs a callback and tells the isolated world why, until its promises have run too. */
function run(why: number, generation: number, call: () => unknown): unknown {
  if (!acting) return call();
  [cause, depth] = [why, generation];
  send(carrier, Signal.running, why);
  const finish = (hops: number): void => {
    if (hops > 0) {
      later(() => finish(hops - 1));
      return;
    }
    [cause, depth] = [Cause.unknown, 0];
    send(carrier, Signal.running, Cause.unknown);
  };
  try {
    return call();
  } finally {
    finish(8);
  }
}

function trackTimers(start: string, cancel: string, sign: number): void {
  const maxChain = 6; // a longer chain of timers is a loop
  wrap(window, start, (call, _, args) => {
    const callback = args[0];
    if (typeof callback !== "function") return call();
    const looping =
      now() - (loops.get(callback) ?? -Infinity) < 3000 && cause !== Cause.action && !(window.event instanceof UIEvent);
    const caused = acting && cause <= Cause.action && !looping && (action > 1 || sign > 0 || depth < maxChain);
    if (!caused) loops.set(callback, now());
    const [origin, generation] = [caused ? action : 0, depth + 1];
    let id = 0;
    args[0] = function (this: unknown, ...given: unknown[]) {
      pending.delete(id);
      frames.delete(id);
      const why = origin === action ? Cause.action : sign < 0 ? Cause.frame : Cause.itself;
      return run(why, generation, () => Reflect.apply(callback, this, given));
    };
    const handle = call() as number;
    id = sign * handle;
    if (sign < 0) frames.add(id);
    const delay = sign < 0 ? 0 : Number(args[1]) || 0;
    if (caused && generation <= maxChain) pending.set(id, { delay, due: now() + delay });
    return handle;
  });
  wrap(window, cancel, (call, _, args) => {
    pending.delete(sign * Number(args[0]));
    frames.delete(sign * Number(args[0]));
    return call();
  });
}

const pushing = new WeakMap<object, Set<unknown>>();

/** Returns the action that the running code works for, or 0 if the page runs it by itself. */
function originNow(): number {
  return acting && cause <= Cause.action ? action : 0;
}

/** Marks what a stream or socket pushes as the page's own doing, by listening before the page does. */
function trackPushes(source: unknown, type: unknown, listen: Callable): void {
  if (!(source instanceof EventSource || source instanceof WebSocket || source instanceof XMLHttpRequest)) return;
  const types = pushing.get(source) ?? new Set();
  if (types.has(type)) return;
  pushing.set(source, types.add(type));
  const origin = source instanceof XMLHttpRequest ? originNow() : action;
  const mark = (): void => {
    if (acting && origin !== action && !spoke) send(carrier, Signal.running, Cause.push);
  };
  Reflect.apply(listen, source, [type, mark]);
}

const fetched = new WeakMap<object, number>(); // the origin of each response

/** Marks what follows from a request that the page made by itself, such as a poll, as its own doing. */
function trackAnswer(answer: unknown, origin: number | undefined): unknown {
  if (origin === undefined || !(answer instanceof Promise)) return answer;
  return answer.then((value: unknown) => {
    if (value instanceof Response) fetched.set(value, origin);
    return origin === action || spoke ? value : run(Cause.itself, 0, () => value);
  });
}

/** Counts a body that is being read as due. The host hears of its last byte before the page does. */
function trackReading(body: unknown): unknown {
  if (!(body instanceof Promise)) return body;
  pending.set(body, { delay: 0, due: 0 });
  return body.finally(() => pending.delete(body));
}

function install(): void {
  const listen = EventTarget.prototype.addEventListener as Callable;
  on(carrier, Signal.action, (event) => {
    acting = event.detail === 1;
    if (!acting) return;
    action++;
    spoke = false;
    pending.clear();
  });
  on(carrier, Signal.due, (event) => {
    const waits = [...pending.values()]
      .filter((timer) => timer.delay <= event.detail)
      .map((timer) => Math.max(0, timer.due - now()));
    carrier.data = waits.length > 0 ? String(waits.reduce((a, b) => Math.min(a, b))) : "";
  });
  on(carrier, Signal.drawing, () => {
    carrier.data = frames.size > 0 ? "yes" : "";
  });
  send(document, Signal.hello, 0, carrier);
  answerForEditors();

  wrap(EventTarget.prototype, "addEventListener", (call, self, args) => {
    const kind = kinds.get(args[0]);
    if ((args[2] as Partial<typeof unseen> | undefined)?.belay) return call();
    if (kind) report(self, kind);
    else if (args[0] === "focus") catchTerminal(self, carrier);
    else trackPushes(self, args[0], listen);
    return call();
  });
  for (const [type, kind] of kinds) {
    for (const owner of [HTMLElement.prototype, SVGElement.prototype, Document.prototype, window]) {
      wrap(owner, `on${String(type)}`, (call, self, args) => {
        if (args[0]) report(self, kind);
        return call();
      });
    }
  }
  wrap(Element.prototype, "attachShadow", (call) => {
    const root = call() as ShadowRoot;
    announce(root);
    return root;
  });
  trackTimers("setTimeout", "clearTimeout", 1);
  trackTimers("setInterval", "clearInterval", 1);
  trackTimers("requestAnimationFrame", "cancelAnimationFrame", -1);
  for (const owner of [EventSource.prototype, WebSocket.prototype]) {
    wrap(owner, "onmessage", (call, self) => {
      trackPushes(self, "message", listen);
      return call();
    });
  }
  wrap(window, "fetch", (call) => trackAnswer(call(), originNow()));
  for (const name of ["text", "json", "blob", "arrayBuffer"]) {
    wrap(Response.prototype, name, (call, self) => {
      const origin = fetched.get(self as object);
      return trackAnswer(origin === action ? trackReading(call()) : call(), origin);
    });
  }
  wrap(XMLHttpRequest.prototype, "open", (call, self) => {
    for (const type of ["readystatechange", "load"]) trackPushes(self, type, listen);
    return call();
  });
  for (const [owner, name] of [
    [window, "fetch"],
    [XMLHttpRequest.prototype, "send"],
    [WebSocket.prototype, "send"],
  ] as const) {
    wrap(owner, name, (call) => {
      spoke ||= cause <= Cause.action;
      return call();
    });
  }
}

install();
