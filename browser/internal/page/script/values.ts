// Writes what IndexedDB can hold as JSON, and reads it back. The tags are those of
// Playwright's storage state, with four more: map, set, blob and jwk.

type Plain = string | number | boolean;
export type Encoded = Plain | Tagged;

interface Tagged {
  v?: string;
  d?: string;
  bi?: string;
  r?: { p: string; f: string };
  e?: { n: string; m: string };
  ab?: { b: string };
  ta?: { b: string; k: keyof typeof views };
  a?: Encoded[];
  o?: { k: string; v: Encoded }[];
  id?: number;
  ref?: number;
  map?: Encoded;
  set?: Encoded;
  blob?: { b: string; type: string; name?: string };
  jwk?: { key: JsonWebKey; algorithm: Encoded; usages: KeyUsage[] };
}

const views = {
  i8: Int8Array,
  ui8: Uint8Array,
  ui8c: Uint8ClampedArray,
  i16: Int16Array,
  ui16: Uint16Array,
  i32: Int32Array,
  ui32: Uint32Array,
  f32: Float32Array,
  f64: Float64Array,
  bi64: BigInt64Array,
  bui64: BigUint64Array,
};

const base64 = (bytes: Uint8Array): string => btoa(Array.from(bytes, (b) => String.fromCharCode(b)).join(""));
const bytesOf = (text: string): ArrayBuffer => Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer;

/** Encodes one value. It throws on what cannot leave the browser, such as a key that is not extractable. */
export async function encode(value: unknown, ids = new Map<object, number>()): Promise<Encoded> {
  if (Object.is(value, -0)) return { v: "-0" };
  if (typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return value as Plain;
  if (typeof value === "bigint") return { bi: String(value) };
  if (typeof value !== "object" || value === null) return { v: String(value) };
  if (value instanceof Date) return { d: value.toJSON() };
  if (value instanceof RegExp) return { r: { p: value.source, f: value.flags } };
  if (value instanceof Error) return { e: { n: value.name, m: value.message } };
  if (value instanceof ArrayBuffer) return { ab: { b: base64(new Uint8Array(value)) } };
  if (value instanceof Map) return { map: await encode([...value], ids) };
  if (value instanceof Set) return { set: await encode([...value], ids) };
  if (value instanceof Blob) {
    const b = base64(new Uint8Array(await value.arrayBuffer()));
    return { blob: { b, type: value.type, name: value instanceof File ? value.name : undefined } };
  }
  if (isSecureContext && value instanceof CryptoKey) {
    const key = await crypto.subtle.exportKey("jwk", value);
    return { jwk: { key, algorithm: await encode(value.algorithm, ids), usages: value.usages } };
  }
  for (const [k, view] of Object.entries(views)) {
    if (!(value instanceof view)) continue;
    const b = base64(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
    return { ta: { b, k: k as keyof typeof views } };
  }
  if (ids.has(value)) return { ref: ids.get(value) };
  const id = ids.size + 1;
  ids.set(value, id);
  if (Array.isArray(value)) {
    const a = [];
    for (const item of value) a.push(await encode(item, ids));
    return { a, id };
  }
  if (Object.getPrototypeOf(value) !== Object.prototype) throw new TypeError("it is no plain value");
  const o = [];
  for (const [k, v] of Object.entries(value)) o.push({ k, v: await encode(v, ids) });
  return { o, id };
}

/** Returns the value that was encoded. */
export async function decode(from: Encoded, made = new Map<number | undefined, unknown>()): Promise<unknown> {
  if (typeof from !== "object") return from;
  if (from.v) return from.v === "undefined" ? undefined : from.v === "null" ? null : Number(from.v);
  if ("d" in from) return new Date(from.d ?? Number.NaN);
  if (from.bi) return BigInt(from.bi);
  if (from.r) return new RegExp(from.r.p, from.r.f);
  if (from.e) return Object.assign(new Error(from.e.m), { name: from.e.n });
  if (from.ab) return bytesOf(from.ab.b);
  if (from.ta) return new views[from.ta.k](bytesOf(from.ta.b));
  if (from.map) return new Map((await decode(from.map, made)) as [unknown, unknown][]);
  if (from.set) return new Set((await decode(from.set, made)) as unknown[]);
  if (from.blob) {
    const { b, type, name } = from.blob;
    return name === undefined ? new Blob([bytesOf(b)], { type }) : new File([bytesOf(b)], name, { type });
  }
  if (from.jwk) {
    const algorithm = (await decode(from.jwk.algorithm, made)) as Algorithm;
    return crypto.subtle.importKey("jwk", from.jwk.key, algorithm, true, from.jwk.usages);
  }
  if (from.ref !== undefined) return made.get(from.ref);
  const whole = from.a ? [] : {};
  made.set(from.id, whole);
  for (const { k, v } of from.o ?? from.a?.map((v, k) => ({ k, v })) ?? []) {
    const value = await decode(v, made);
    Object.defineProperty(whole, k, { value, enumerable: true, writable: true, configurable: true });
  }
  return whole;
}
