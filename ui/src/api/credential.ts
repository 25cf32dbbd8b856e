// The person's credential, which only their own host is shown. Any program can take the port of a host that has quit.

const stored = "belay.credential";

let known: { challenge: string; proof: string } | undefined;
let proving: Promise<void> | undefined;
let stream: WebSocket | undefined;

const prove = (challenge: string) => fetch(`/proof?${challenge}`).then((response) => response.text());

async function recognise(): Promise<void> {
  if (known && (await prove(known.challenge)) !== known.proof) throw new Error("Another program has Belay's port.");
  const challenge = crypto.randomUUID();
  known = { challenge, proof: await prove(challenge) };
}

/** Returns the credential once whoever has the port has proved to be the same host. */
export async function provenCredential(): Promise<string> {
  proving ??= recognise().finally(() => {
    proving = undefined;
  });
  await proving;
  return localStorage.getItem(stored) ?? "";
}

/** Takes a socket to the host as proof enough, for as long as it stays open. */
export function relyOn(socket: WebSocket): void {
  stream = socket;
}

/** Returns the credential, and asks for a proof only if that socket is not open. */
export const credential = async (): Promise<string> =>
  stream?.readyState === WebSocket.OPEN ? (localStorage.getItem(stored) ?? "") : provenCredential();

export const keepCredential = (value: string) => localStorage.setItem(stored, value);
