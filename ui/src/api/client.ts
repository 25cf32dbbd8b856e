// Requests to the host, with the person's credential.
import { credential, keepCredential } from "./credential";

/** A refusal from the host: a reason for programs, and a message for the person. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}

/** Redeems the one-time code in the address, if there is one, and takes it out of the address. */
export async function signIn(): Promise<void> {
  const link = new URLSearchParams(location.hash.slice(1));
  const [code, invite] = [link.get("code"), link.get("invite")];
  if (!code && !invite) return;
  history.replaceState(null, "", `/#${link.get("to") ?? "/"}`);
  // An invitation works once, and is for someone else's browser.
  if (invite && (await request("GET", "/api/session").catch(() => undefined)))
    throw new Error("That invitation is unused: you are signed in here already. Send it to the person whom it is for.");
  const session = await call<{ credential: string }>("POST", "/session", { code, invite });
  keepCredential(session.credential);
}

/** The screen that does what a command does. */
const screens: Record<string, string> = {
  agents: "Agents",
  approvals: "Runs",
  doctor: "Tools",
  grants: "Grants",
  ledger: "Ledger",
  notify: "Phone and chat",
  people: "People",
  plugin: "Plugins",
  profile: "Profiles",
  proposals: "Runs",
  runs: "Runs",
  schedule: "Schedules",
  secret: "Secrets",
  writes: "Runs",
};

/** Points a message that was worded for a terminal at the window's own screens. */
export const forWindow = (message: string) =>
  message
    .replace(/(?:\b([Rr]un) )?(?:`belay (\w+)[^`]*`|\bbelay (\w+)[^.;]*)/g, (all, run, quoted, bare) => {
      const screen = screens[quoted ?? bare];
      return screen ? `${{ Run: "Use ", run: "use " }[run as string] ?? ""}the ${screen} screen` : all;
    })
    .replace(/(?<=\. )the /g, "The ");

export async function request(method: string, path: string, body?: unknown, signal?: AbortSignal): Promise<Response> {
  const send = async () =>
    fetch(path, {
      method,
      signal,
      headers: { Authorization: `Bearer ${await credential()}`, "Content-Type": "application/json" },
      body: body === undefined ? undefined : JSON.stringify(body),
    });
  const response = await send().catch(() => {
    throw new Refusal(0, "host_gone", "Belay is not answering.");
  });
  if (response.ok) return response;
  const problem: { reason?: string; detail?: string; errors?: { location: string; message: string }[] } = await response
    .json()
    .catch(() => ({}));
  const details = (problem.errors ?? []).map((e) => `${e.location}: ${e.message}`);
  const message = [problem.detail ?? `The host answered ${response.status}.`, ...details].join("; ");
  throw new Refusal(response.status, problem.reason ?? "failed", forWindow(message));
}

export async function call<T>(method: string, path: string, body?: unknown, signal?: AbortSignal): Promise<T> {
  const text = await (await request(method, path, body, signal)).text();
  return JSON.parse(text || "null");
}

/** A template tag for paths, which escapes each value. */
export const url = (parts: TemplateStringsArray, ...values: (string | number)[]) =>
  String.raw({ raw: parts }, ...values.map(encodeURIComponent));

/** Saves what the host answers at path as a file. */
export async function download(path: string, name: string): Promise<void> {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await request("GET", path)).blob());
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
