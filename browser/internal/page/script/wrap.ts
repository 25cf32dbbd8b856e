export type Callable = (...args: never[]) => unknown;

/** Wraps a function in place. A proxy still prints as native code. */
export function wrap(
  owner: object,
  name: string,
  around: (call: () => unknown, self: unknown, args: unknown[]) => unknown,
): void {
  const found = Object.getOwnPropertyDescriptor(owner, name);
  const slot = found?.set ? "set" : "value";
  const native = found?.[slot] as Callable | undefined;
  if (!native) return;
  const proxy = new Proxy(native, {
    apply: (target, self, args: unknown[]) => around(() => Reflect.apply(target, self, args), self, args),
  });
  Object.defineProperty(owner, name, { ...found, [slot]: proxy });
}
