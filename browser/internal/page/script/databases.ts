// Copies an origin's IndexedDB out and in, in the form of Playwright's storage state.

import { decode, type Encoded, encode } from "./values";

interface Keyed {
  name: string;
  keyPath?: string;
  keyPathArray?: string[];
}

interface Store extends Keyed {
  autoIncrement: boolean;
  indexes: (Keyed & { multiEntry: boolean; unique: boolean })[];
  records: { key?: IDBValidKey; keyEncoded?: Encoded; value?: unknown; valueEncoded?: Encoded }[];
}

interface Database {
  name: string;
  version: number;
  stores: Store[];
}

// A store beyond these holds a site's content, not its login, and is kept empty.
const maxRecords = 2000;
const maxCharacters = 1 << 20;

function result<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

function keyed({ name, keyPath }: IDBObjectStore | IDBIndex): Keyed {
  return Array.isArray(keyPath) ? { name, keyPathArray: keyPath } : { name, keyPath: keyPath ?? undefined };
}

async function readStore(db: IDBDatabase, name: string): Promise<Store> {
  const store = db.transaction(name).objectStore(name);
  const indexes = Array.from(store.indexNames, (name) => store.index(name));
  const copy: Store = {
    ...keyed(store),
    autoIncrement: store.autoIncrement,
    indexes: indexes.map((index) => ({ ...keyed(index), multiEntry: index.multiEntry, unique: index.unique })),
    records: [],
  };
  if ((await result(store.count())) > maxRecords) return copy;
  const [keys, values] = await Promise.all([result(store.getAllKeys()), result(store.getAll())]);
  let size = 0;
  for (const [i, value] of values.entries()) {
    const valueEncoded = await encode(value).catch(() => undefined);
    if (valueEncoded === undefined) continue;
    size += JSON.stringify(valueEncoded).length;
    if (size > maxCharacters) return { ...copy, records: [] };
    copy.records.push({ keyEncoded: store.keyPath === null ? await encode(keys[i]) : undefined, valueEncoded });
  }
  return copy;
}

/** Returns each of the origin's databases as JSON. */
export async function readDatabases(): Promise<string[]> {
  const all = [];
  for (const { name = "" } of await indexedDB.databases()) {
    const db = await result(indexedDB.open(name));
    const stores = await Promise.all(Array.from(db.objectStoreNames, (store) => readStore(db, store)));
    db.close();
    all.push(JSON.stringify({ name, version: db.version, stores } satisfies Database));
  }
  return all;
}

/** Makes a database in an origin that does not have it yet. */
export async function writeDatabase({ name, version, stores }: Database): Promise<void> {
  const opening = indexedDB.open(name, version);
  opening.onupgradeneeded = () => {
    for (const { name, keyPath, keyPathArray, autoIncrement, indexes } of stores) {
      const store = opening.result.createObjectStore(name, { keyPath: keyPathArray ?? keyPath, autoIncrement });
      for (const index of indexes) store.createIndex(index.name, index.keyPathArray ?? index.keyPath ?? "", index);
    }
  };
  const db = await result(opening);
  for (const { name, records } of stores) {
    // A transaction ends as soon as anything else is awaited, so the values are made first.
    const rows = [];
    for (const r of records) {
      const key = r.keyEncoded === undefined ? r.key : ((await decode(r.keyEncoded)) as IDBValidKey);
      rows.push({ key, value: r.valueEncoded === undefined ? r.value : await decode(r.valueEncoded) });
    }
    const store = db.transaction(name, "readwrite").objectStore(name);
    await Promise.all(rows.map(({ key, value }) => result(store.put(value, key))));
  }
  db.close();
}
