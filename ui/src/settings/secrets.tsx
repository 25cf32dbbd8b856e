import { KeyRound, LockKeyhole, Plus } from "lucide";
import { useState } from "preact/hooks";
import { forWindow, url } from "../api/client";
import { change, useQuery } from "../api/live";
import { Checkbox, Field, ListField, listed, useForm } from "../parts/controls";
import { Confirmed, Dialog, Opens, Replaces } from "../parts/dialog";
import { relative, sentence } from "../parts/format";
import type { Tone } from "../parts/icon";
import { Badge, Empty, Item, List, line, Page } from "../parts/layout";

interface Secret {
  name: string;
  kind?: string;
  user?: string;
  sites?: string[];
  apps?: string[];
  env?: string;
  typed?: boolean;
  for_host?: boolean;
  project?: string;
  expires_at?: string;
  status: keyof typeof states;
  problem?: string;
}

const states = {
  configured: ["", "Stored. No run may use it now."],
  authorized: ["green", "A grant lets a run use it."],
  expired: ["amber", "Past its date. Store it again to use it."],
  inaccessible: ["red", "Its value cannot be read."],
} satisfies Record<string, [Tone, string]>;

export function Secrets() {
  const vault = useQuery<{ store: string; reason?: string; problem?: string }>("/api/vault", 2000).data;
  const add = (
    <Opens look="primary" icon={Plus} dialog={(close) => <Add onClose={close} />}>
      Add a secret
    </Opens>
  );
  const empty = (
    <Empty icon={KeyRound} title="No secrets">
      Add a password, a token or a model's key. An agent can sign in with it, and never sees it.
    </Empty>
  );
  return (
    <Page
      title="Secrets"
      about="A sandbox gets a placeholder. The real value is added on the way to its own site."
      actions={add}
    >
      {vault?.problem && (
        <ul class="card list">
          <Item
            icon={LockKeyhole}
            tone="amber"
            title={vault.store === "file" ? "The secrets file cannot be read" : "The keychain cannot be reached"}
            about={forWindow(vault.problem)}
          >
            <Opens look="compact" dialog={(close) => <Passphrase unlock={vault.store === "file"} onClose={close} />}>
              {vault.store === "file" ? "Unlock" : "Use an encrypted file"}
            </Opens>
          </Item>
        </ul>
      )}
      <List of={useQuery<Secret[]>("/api/secrets", 1000)} empty={empty}>
        {(s) => (
          <Item
            key={`${s.project}/${s.name}`}
            icon={KeyRound}
            title={s.name}
            about={line(
              s.for_host ? "For Belay itself" : sentence(s.kind ?? "password"),
              s.user,
              [...(s.sites ?? []), ...(s.apps ?? [])].join(", "),
              s.env && `$${s.env}`,
              s.typed && "typed for real",
              s.project && `project ${s.project}`,
              s.expires_at && `expiry ${relative(s.expires_at, Date.now())}`,
              s.problem !== vault?.problem && s.problem && forWindow(s.problem),
            )}
          >
            <Badge tone={states[s.status][0]} title={states[s.status][1]}>
              {sentence(s.status)}
            </Badge>
            <Confirmed
              verb="Revoke"
              label={`Revoke ${s.name}`}
              title={`Revoke ${s.name}?`}
              text="Its value is deleted, and live runs lose it at once."
              run={() => change("DELETE", url`/api/secrets/${s.name}?project=${s.project ?? ""}`)}
            />
          </Item>
        )}
      </List>
    </Page>
  );
}

const kinds: [string, string][] = [
  ["password", "Password"],
  ["token", "API token"],
  ["basic", "HTTP basic login"],
  ["totp", "One-time code seed"],
  ["model", "A model's API key"],
];

function Add({ onClose }: { onClose: () => void }) {
  const [{ name, kind, value, user, env }, bind] = useForm({
    name: "",
    kind: "password",
    value: "",
    user: "",
    env: "",
  });
  const [sites, setSites] = useState<string[]>([]);
  const [typed, setTyped] = useState(false);
  const model = kind === "model";
  // Only what the form shows for this kind is stored.
  const shown = { password: { user, typed }, basic: { user }, token: { env } }[kind];
  const spec = model ? { for_host: true } : { kind, sites: listed(sites), ...shown };
  const taken = useQuery<Secret[]>("/api/secrets", 5000).data?.find((s) => s.name === name.trim() && !s.project)?.name;
  return (
    <Dialog
      title="Add a secret"
      onClose={onClose}
      action={{
        label: taken ? "Replace" : "Store",
        run: () => change("PUT", url`/api/secrets/${name.trim()}`, { ...spec, value }),
      }}
    >
      <div class="pair">
        <Field label="Name" required placeholder={model ? "anthropic or openai" : "wiki"} {...bind("name")} />
        <Field label="Kind" choices={kinds} {...bind("kind")} />
      </div>
      <Replaces name={taken} />
      {(kind === "basic" || kind === "password") && (
        <Field label="User name" required={kind === "basic"} {...bind("user")} />
      )}
      <Field label="Value" type="password" required {...bind("value")} />
      {!model && (
        <ListField
          label="Sites"
          placeholder="wiki.example.com"
          hint="It is sent to these, and nowhere else."
          values={sites}
          onChange={setSites}
        />
      )}
      {kind === "token" && (
        <Field
          label="Variable"
          mono
          placeholder="GITHUB_TOKEN"
          hint="Holds its placeholder in the shell and in plugins."
          {...bind("env")}
        />
      )}
      {kind === "password" && (
        <Checkbox checked={typed} onChange={setTyped}>
          Type the real value, for a site that encrypts it in the page
        </Checkbox>
      )}
    </Dialog>
  );
}

function Passphrase({ unlock, onClose }: { unlock: boolean; onClose: () => void }) {
  const [form, bind] = useForm({ passphrase: "" });
  const run = () =>
    unlock ? change("POST", "/api/vault/unlock", form) : change("PUT", "/api/vault", { store: "file", ...form });
  return (
    <Dialog
      title={unlock ? "Unlock the secrets file" : "Keep secrets in an encrypted file"}
      onClose={onClose}
      action={{ label: unlock ? "Unlock" : "Create", run }}
    >
      <Field
        label="Passphrase"
        type="password"
        required
        hint="Belay asks for it after each start, and cannot recover it."
        {...bind("passphrase")}
      />
    </Dialog>
  );
}
