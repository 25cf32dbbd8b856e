// Requests to the host, with the person's credential.

const stored = "belay.credential";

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

export const credential = () => localStorage.getItem(stored) ?? "";

/** Redeems the one-time code in the address, if there is one, and takes it out of the address. */
export async function signIn(): Promise<void> {
  const link = new URLSearchParams(location.hash.slice(1));
  const [code, invite] = [link.get("code"), link.get("invite")];
  if (!code && !invite) return;
  history.replaceState(null, "", `/#${link.get("to") ?? "/"}`);
  const session = await call<{ credential: string }>("POST", "/session", { code, invite });
  localStorage.setItem(stored, session.credential);
}

export async function request(method: string, path: string, body?: unknown): Promise<Response> {
  const response = await fetch(path, {
    method,
    headers: { Authorization: `Bearer ${credential()}`, "Content-Type": "application/json" },
    body: body === undefined ? undefined : JSON.stringify(body),
  }).catch(() => {
    throw new Refusal(0, "host_gone", "Belay is not answering.");
  });
  if (response.ok) return response;
  const problem: { reason?: string; detail?: string; errors?: { location: string; message: string }[] } = await response
    .json()
    .catch(() => ({}));
  const details = (problem.errors ?? []).map((e) => `${e.location}: ${e.message}`);
  const message = [problem.detail ?? `The host answered ${response.status}.`, ...details].join("; ");
  throw new Refusal(response.status, problem.reason ?? "failed", message);
}

export async function call<T>(method: string, path: string, body?: unknown): Promise<T> {
  const text = await (await request(method, path, body)).text();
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
