import { Plug, Plus, TriangleAlert } from "lucide";
import { useState } from "preact/hooks";
import { call, url } from "../api/client";
import { change, useQuery } from "../api/live";
import type { Access } from "../api/types";
import { Button, Command, Field, ListField, useForm } from "../parts/controls";
import { Confirmed, Dialog, Opens } from "../parts/dialog";
import { Diff } from "../parts/diff";
import { count, inert, sentence } from "../parts/format";
import { Badge, Empty, Facts, Item, List, line, Note, Page } from "../parts/layout";
import { Folders, Stored, tidy } from "../runs/access";
import { type Health, HealthBadge } from "./health";

interface Card {
  name: string;
  publisher: string;
  source: string;
  capabilities: string[] | null;
  network: string[] | null;
  folders: string[] | null;
  credentials: string[] | null;
  updates: string;
  replaces?: boolean;
  tools: { name: string; description: string; label: string; on: boolean }[] | null;
  changes: { name: string; kind: string; diff: string }[] | null;
  review?: string;
  health: Health;
  sign_in?: string;
}

export function Plugins() {
  const add = (
    <Opens look="primary" icon={Plus} dialog={(close) => <Add onClose={close} />}>
      Add a plugin
    </Opens>
  );
  const empty = (
    <Empty icon={Plug} title="No plugins">
      Add an MCP server. You see what it asks for before anything runs.
    </Empty>
  );
  return (
    <Page title="Plugins" about="MCP servers, each in its own sandbox and behind the same gate." actions={add}>
      <List of={useQuery<Card[]>("/api/plugins", 500)} empty={empty}>
        {(card) => (
          <Item
            key={card.name}
            icon={Plug}
            title={card.name}
            about={line(count(card.tools?.length ?? 0, "tool"), card.health.cause)}
            more={<Installed card={card} />}
          >
            {!!card.changes?.length && <Badge tone="amber">{count(card.changes.length, "change")} to review</Badge>}
            <HealthBadge of={card.health} />
          </Item>
        )}
      </List>
    </Page>
  );
}

/** The install card: the same facts that `belay plugin add` shows. */
function Declared({ card }: { card: Card }) {
  const all = (items: string[] | null) => items?.join("\n") || "None";
  return (
    <Facts
      rows={[
        ["Publisher", card.publisher],
        ["Code source", card.source],
        ["Capabilities", all(card.capabilities)],
        ["Network", all(card.network)],
        ["Folders", all(card.folders)],
        ["Credentials", all(card.credentials)],
        ["Updates", card.updates],
      ]}
    />
  );
}

const labels = ["read", "write", "sensitive", "destructive"];

function Installed({ card }: { card: Card }) {
  const post = (verb: string, body: object) => change("POST", url`/api/plugins/${card.name}/${verb}`, body);
  return (
    <div class="stack loose">
      <Declared card={card} />
      {!!card.changes?.length && (
        <div class="stack">
          <Note tone="amber" icon={TriangleAlert}>
            These tools are not as you last saw them, so they are off.
          </Note>
          {card.changes.map((c) => (
            <details key={c.name} class="card diff" open>
              <summary>
                <Badge>{sentence(c.kind)}</Badge>
                <code>{inert(c.name)}</code>
              </summary>
              <Diff text={c.diff} />
            </details>
          ))}
          <div>
            <Button look="compact" onClick={() => post("accept", { review: card.review })}>
              Accept these changes
            </Button>
          </div>
        </div>
      )}
      <ul class="stack">
        {card.tools?.map((tool) => (
          <li key={tool.name} class="row">
            <div class="grow">
              <code>{inert(tool.name)}</code> {!tool.on && <Badge>Off</Badge>}
              <p class="muted small clip" title={tool.description}>
                {inert(tool.description)}
              </p>
            </div>
            <Label tool={tool.name} value={tool.label} set={(label) => post("label", { tool: tool.name, label })} />
          </li>
        ))}
      </ul>
      <div class="row">
        <Button look="compact" onClick={() => post("check", {})}>
          Check now
        </Button>
        <Confirmed
          verb="Remove"
          title={`Remove ${card.name}?`}
          text="Live runs lose its tools at once."
          run={() => change("DELETE", url`/api/plugins/${card.name}`)}
        />
      </div>
    </div>
  );
}

function Label({ tool, value, set }: { tool: string; value: string; set: (label: string) => Promise<unknown> }) {
  const [label, setLabel] = useState(value);
  return (
    <Opens
      look="compact"
      label={`Label of ${tool}: ${value}`}
      dialog={(close) => (
        <Dialog
          title={`Correct the label of ${inert(tool)}`}
          onClose={close}
          action={{ label: "Save", run: () => set(label) }}
        >
          <Field
            label="What it does"
            hint="A read never asks, and cannot write at the proxy."
            choices={labels.map((l) => [l, sentence(l)])}
            value={label}
            onInput={setLabel}
          />
        </Dialog>
      )}
    >
      {sentence(value)}
    </Opens>
  );
}

/** Splits a command at spaces, except inside quotes. */
const split = (command: string) =>
  [...command.matchAll(/(?:"[^"]*"|'[^']*'|\S)+/g)].map(([word]) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));

function Add({ onClose }: { onClose: () => void }) {
  const [form, bind] = useForm({ name: "", server: "" });
  const [access, setAccess] = useState<Access>({});
  const [card, setCard] = useState<Card>();
  const server = form.server.trim();
  const spec = {
    name: form.name.trim(),
    ...(/^https?:/.test(server) ? { url: server } : { command: split(server) }),
    ...tidy(access),
  };
  const stay = (next: Card) => {
    setCard(next);
    return false;
  };
  if (card?.sign_in) {
    return (
      <Dialog
        title={`Sign in to ${card.name}`}
        onClose={onClose}
        action={{ label: "I have signed in", run: () => change("POST", url`/api/plugins/${card.name}/login/wait`, {}) }}
      >
        <p class="muted">Open this address in your own browser.</p>
        <Command text={card.sign_in} />
      </Dialog>
    );
  }
  if (card) {
    const install = (closed: AbortSignal) =>
      change<Card>("POST", "/api/plugins", spec, closed).then((added) => !added.sign_in || stay(added));
    return (
      <Dialog
        key="card"
        title={`${card.replaces ? "Replace" : "Install"} ${card.name}?`}
        onClose={onClose}
        action={{ label: "Install", run: install }}
      >
        <Declared card={card} />
        <Note>It gets nothing that is not on this card. Nothing has run yet.</Note>
      </Dialog>
    );
  }
  return (
    <Dialog
      title="Add a plugin"
      onClose={onClose}
      action={{ label: "Review", run: () => call<Card>("POST", "/api/plugins/preview", spec).then(stay) }}
    >
      <Field label="Name" required {...bind("name")} />
      <Field
        label="Command or address"
        mono
        required
        placeholder="npx -y @modelcontextprotocol/server-everything"
        {...bind("server")}
      />
      <ListField
        label="Sites it may reach"
        placeholder="api.example.com"
        values={access.sites ?? []}
        onChange={(sites) => setAccess({ ...access, sites })}
      />
      <Folders access={access} onChange={setAccess} />
      <Stored kind="secrets" title="Secrets" access={access} onChange={setAccess} />
    </Dialog>
  );
}
