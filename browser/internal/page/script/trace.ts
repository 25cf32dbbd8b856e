// Runs in the page's own world, before its scripts, and reports the cause of
// each request. It changes no request. A page could lie here, but only about
// its own: the host knows which origin speaks, and where the agent's scripts ran.

import { type Cause, type Report, Word } from "./causes";
import { on, send } from "./signal";
import { wrap } from "./wrap";
import { doubt, enter, now, owners, setHand } from "./zone";

const carrier = document.createComment("");
const encode = TextEncoder.prototype.encode.bind(new TextEncoder());
const NativePromise = Promise; // some libraries replace it
const later = setTimeout.bind(window);

function sizeOf(body: unknown): number {
  if (typeof body === "string" || body instanceof URLSearchParams) return encode(String(body)).length;
  if (body instanceof ArrayBuffer || ArrayBuffer.isView(body)) return body.byteLength;
  return body instanceof Blob ? body.size : -1;
}

function report(method: unknown, url: unknown, body: unknown, navigation = false, cause = now()): void {
  try {
    const sent: Report = [cause, String(method).toUpperCase(), String(url), sizeOf(body), navigation];
    carrier.data = `[${sent.map((part) => JSON.stringify(part))}]`; // some libraries give arrays a toJSON
    send(carrier, Word.sent);
  } catch {
    // The call itself will complain of its arguments.
  }
}

/** Hands the caller's cause on to whoever waits for a promise. */
function follow(call: () => unknown): unknown {
  const [cause, answer] = [now(), call()];
  if (!(answer instanceof NativePromise)) return answer;
  return answer.then(
    (value: unknown) => {
      enter(cause);
      return value;
    },
    (error: unknown) => {
      enter(cause);
      throw error;
    },
  );
}

function own(target: unknown): void {
  if (target instanceof Object) owners.set(target, now());
}

function followCallbacks(): void {
  for (const name of ["setTimeout", "setInterval", "requestAnimationFrame", "requestIdleCallback"]) {
    wrap(window, name, (call, _, args) => {
      const [callback, cause] = [args[0], now()];
      if (typeof callback !== "function") return call();
      args[0] = function (this: unknown, ...given: unknown[]) {
        enter(cause);
        return Reflect.apply(callback, this, given);
      };
      return call();
    });
  }
  for (const name of ["text", "json", "blob", "arrayBuffer", "formData", "bytes"])
    for (const owner of [Response.prototype, Blob.prototype]) wrap(owner, name, follow);
  for (const name of isSecureContext ? ["digest", "encrypt", "sign", "importKey", "deriveBits", "deriveKey"] : [])
    wrap(SubtleCrypto.prototype, name, follow);
  // Whoever answered a dialog has a part in what follows.
  for (const name of ["confirm", "prompt", "alert"]) {
    wrap(window, name, (call) => {
      const [cause, answer] = [now(), call()];
      enter(cause || doubt());
      return answer;
    });
  }
}

function followMessages(): void {
  const twins = new WeakMap<object, MessagePort>();
  window.MessageChannel = new Proxy(MessageChannel, {
    construct(target, args, made) {
      const channel = Reflect.construct(target, args, made) as MessageChannel;
      twins.set(channel.port1, channel.port2).set(channel.port2, channel.port1);
      return channel;
    },
  });
  wrap(MessagePort.prototype, "postMessage", (call, self) => {
    own(twins.get(self as object));
    return call();
  });
  for (const name of ["readAsText", "readAsDataURL", "readAsArrayBuffer"]) {
    wrap(FileReader.prototype, name, (call, self) => {
      own(self);
      return call();
    });
  }
}

function reportRequests(): void {
  wrap(window, "fetch", (call, _, [to, init]) => {
    const { method, body } = (init ?? {}) as RequestInit;
    if (to instanceof Request) report(method ?? to.method, to.url, body);
    else report(method ?? "GET", to, body);
    return follow(call);
  });
  const opened = new WeakMap<object, unknown[]>();
  wrap(XMLHttpRequest.prototype, "open", (call, self, args) => {
    opened.set(self as object, args);
    return call();
  });
  wrap(XMLHttpRequest.prototype, "send", (call, self, [body]) => {
    const [method, url] = opened.get(self as object) ?? [];
    own(self);
    report(method, url, body);
    return call();
  });
  wrap(WebSocket.prototype, "send", (call, self, [data]) => {
    own(self);
    report("WEBSOCKET", (self as WebSocket).url, data);
    return call();
  });
  wrap(Navigator.prototype, "sendBeacon", (call, _, [url, body]) => {
    report("POST", url, body);
    return call();
  });
}

// A form is sent in a task of its own, in which its fields are read once more.
let formCause: Cause | undefined;
let forget = 0;

function onForm(event: Event): void {
  if (!event.isTrusted) return;
  const cause = now();
  if (cause >= 0 || formCause === undefined) {
    formCause = cause;
    clearTimeout(forget);
    forget = later(() => (formCause = undefined), 1000);
  }
  report("POST", "", null, true, formCause);
}

function onLink(event: Event): void {
  const link = event.composedPath().find((el) => el instanceof HTMLAnchorElement);
  if (link?.target) report("GET", link.href, null, true);
}

function listen(): void {
  addEventListener("formdata", onForm, true);
  addEventListener("click", onLink, true);
}

function reportNavigations(): void {
  type Navigate = Event & { formData: unknown; destination: { url: string; sameDocument: boolean } };
  (Reflect.get(window, "navigation") as EventTarget | undefined)?.addEventListener("navigate", (event) => {
    const { formData, destination } = event as Navigate;
    if (!formData && !destination.sameDocument) report("GET", destination.url, null, true, formCause);
  });
  wrap(window, "open", (call, _, [url]) => {
    report("GET", url, null, true);
    return call();
  });
}

/** Tells what input leaves in storage, which a later page could send as its own. */
function reportStores(): void {
  const maxStored = 16_000;
  for (const [owner, name] of [
    [Storage.prototype, "setItem"],
    [IDBObjectStore.prototype, "put"],
    [IDBObjectStore.prototype, "add"],
  ] as const) {
    wrap(owner, name, (call, _, args) => {
      const done = call();
      try {
        if (now() === 0) return done;
        carrier.data = (name === "setItem" ? args.join(" ") : JSON.stringify(args)).slice(0, maxStored);
        send(carrier, Word.stored);
      } catch {
        // What cannot be written as JSON is no request's body either.
      }
      return done;
    });
  }
}

on(carrier, Word.hand, (event) => {
  setHand(Math.abs(event.detail), event.detail < 0);
  listen();
});
send(document, Word.hello, 0, carrier);
setHand(0, false);
listen();
followCallbacks();
followMessages();
reportRequests();
reportNavigations();
reportStores();
