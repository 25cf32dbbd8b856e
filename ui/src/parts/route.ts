import { Cell } from "../api/live";

const parse = () => location.hash.split("/").slice(1);

/** The parts of the address after "#/". */
export const route = new Cell<string[]>([]);

export function followRoute(): void {
  route.set(parse());
  addEventListener("hashchange", () =>
    /^#(code|invite)=/.test(location.hash) ? location.reload() : route.set(parse()),
  );
}

export function go(path: string): void {
  location.hash = path;
}
