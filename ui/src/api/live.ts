// Keeps what is on screen current. The host's event stream says only that something
// changed; each query then asks again, so there is no second copy of the host's logic.
import { useEffect, useState } from "preact/hooks";
import { call, Refusal, request } from "./client";
import { provenCredential, relyOn } from "./credential";

/** A value that components can follow. */
export class Cell<T> {
  private followers = new Set<() => void>();
  constructor(public value: T) {}

  set(value: T): void {
    this.value = value;
    for (const follower of [...this.followers]) follower();
  }

  follow(follower: () => void): () => void {
    this.followers.add(follower);
    return () => this.followers.delete(follower);
  }
}

export function useCell<T>(cell: Cell<T>): T {
  const [value, setValue] = useState(cell.value);
  useEffect(() => {
    setValue(cell.value);
    return cell.follow(() => setValue(cell.value));
  }, [cell]);
  return value;
}

export const connection = new Cell<"connecting" | "live" | "lost" | "signed_out">("connecting");

const changes = new Cell(0);
export const refresh = () => changes.set(changes.value + 1);

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** Resolves when the stream of changes closes. */
async function follow(): Promise<unknown> {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/events`, [
    "changes",
    `bearer.${await provenCredential()}`,
  ]);
  relyOn(socket);
  socket.onopen = () => connection.set("live");
  socket.onmessage = refresh;
  return new Promise((resolve) => socket.addEventListener("close", resolve));
}

/** Follows the host's changes for the life of the page, and finds the host again after a restart. */
export async function listen(): Promise<void> {
  addEventListener("focus", refresh);
  for (; ; await pause(1000)) {
    try {
      await request("GET", "/api/session");
      await follow();
    } catch (error) {
      if (error instanceof Refusal && error.status === 401) return connection.set("signed_out");
    }
    connection.set("lost");
  }
}

/** Runs load now and after each change: never two at once, and with a rest in between. */
export function onChange(load: () => Promise<void>, rest = 120): () => void {
  let [running, due, stopped] = [false, false, false];
  const run = async () => {
    due = true;
    if (running) return;
    running = true;
    while (due && !stopped) {
      due = false;
      await load();
      await pause(rest);
    }
    running = false;
  };
  const unfollow = changes.follow(run);
  run();
  return () => {
    stopped = true;
    unfollow();
  };
}

export interface Query<T> {
  data?: T;
  error?: Error;
}

/** The host's current answer at path. A costly one can ask for a longer rest, in ms. */
export function useQuery<T>(path: string | undefined, rest?: number): Query<T> {
  const [state, setState] = useState<Query<T> & { path?: string }>({});
  useEffect(() => {
    if (!path) return;
    let wanted = true;
    const stop = onChange(async () => {
      try {
        const data = await call<T>("GET", path);
        if (wanted) setState({ path, data });
      } catch (error) {
        const gone = error instanceof Refusal && error.status === 0;
        if (wanted && !gone) setState({ path, error: error as Error });
      }
    }, rest);
    return () => {
      wanted = false;
      stop();
    };
  }, [path, rest]);
  return state.path === path ? state : {};
}

/** Asks the host to change something, and brings the screen up to date. */
export const change = <T>(method: string, path: string, body?: unknown, signal?: AbortSignal): Promise<T> =>
  call<T>(method, path, body, signal).finally(refresh);
