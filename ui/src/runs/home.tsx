import { Cable, Play } from "lucide";
import { useRef, useState } from "preact/hooks";
import { url } from "../api/client";
import { change, useQuery } from "../api/live";
import type { Run } from "../api/types";
import { Inbox } from "../approvals/inbox";
import { Button, Command, Segments } from "../parts/controls";
import { count } from "../parts/format";
import { Glyph } from "../parts/icon";
import { Badge, Item, line, Page, Section, When } from "../parts/layout";
import { go } from "../parts/route";
import { useOverview } from "../state";
import { doors, runName, standing } from "./standing";

const page = 30;

export function Home() {
  const { runs, inbox } = useOverview();
  const [shown, setShown] = useState(page);
  const [filter, setFilter] = useState("");
  const waiting = inbox.length;
  const asked = useQuery<Run[]>(url`/api/runs?limit=${shown + 1}&find=${filter}`, 500).data;
  const answer = useRef(runs); // it stays while the next is on its way
  answer.current = asked ?? answer.current;
  if (runs.length + waiting === 0) return <Welcome />;

  const needy = (run: Run) => Number(run.waiting > 0 || run.control !== "agent");
  const live = runs.filter((r) => r.status === "running").sort((a, b) => needy(b) - needy(a));
  const over = runs.filter((r) => r.status !== "running");
  const found = answer.current.filter((r) => r.status !== "running");
  const search = (
    <input
      class="filter"
      type="search"
      aria-label="Filter earlier runs"
      placeholder="Filter"
      value={filter}
      onInput={(e) => setFilter(e.currentTarget.value)}
    />
  );
  return (
    <Page
      title="Runs"
      about={line(`${live.length || "None"} live`, waiting ? `${waiting} waiting for you` : "nothing needs you")}
    >
      {waiting > 0 && (
        <Section title="Needs you">
          <Inbox />
        </Section>
      )}
      {live.length > 0 && (
        <Section title="Live">
          <Runs runs={live} />
        </Section>
      )}
      {over.length > 0 && (
        <Section title="Earlier" actions={over.length > 8 && search}>
          {found.length ? <Runs runs={found.slice(0, shown)} /> : <p class="muted">No run matches.</p>}
          {found.length > shown && <Button onClick={() => setShown(shown + 5 * page)}>Show more</Button>}
        </Section>
      )}
      {live.length + waiting === 0 && over.length < 4 && <Offers />}
    </Page>
  );
}

function Runs({ runs }: { runs: Run[] }) {
  const { me } = useOverview();
  const unapplied = useQuery<Record<string, number>>("/api/files/unapplied", 2000).data;
  return (
    <ul class="card list">
      {runs.map((run) => {
        const { text, tone, icon } = standing(run);
        const where = run.live?.title || run.access.sites?.slice(0, 2).join(", ") || run.access.apps?.join(", ");
        const about = line(
          doors[run.door] ?? run.door,
          run.person !== me.name && run.person,
          run.project !== "default" && run.project,
          where,
          run.prompts && count(run.prompts, "prompt"),
        );
        return (
          <Item key={run.id} href={`#/runs/${run.id}`} icon={icon} tone={tone} title={runName(run)} about={about}>
            {unapplied?.[run.id] && <Badge tone="amber">{unapplied[run.id]} unapplied</Badge>}
            <Badge tone={tone}>{text}</Badge>
            <span class="when muted small">
              <When time={run.started_at} />
            </span>
          </Item>
        );
      })}
    </ul>
  );
}

const Welcome = () => (
  <div class="page">
    <div class="hero">
      <img src="/icon.svg" alt="" width={56} height={56} />
      <h1>The agent climbs. You hold the rope.</h1>
      <p>
        Any AI agent can use a browser, your apps and your files here, inside a sandbox. You watch it live, and whatever
        would change the outside world waits for you.
      </p>
    </div>
    <Offers />
    <p class="muted centred">
      Or <a href="#/new">start a run</a> from a goal or a task file.
    </p>
  </div>
);

const clients: [string, string][] = [
  ["claude-code", "Claude Code"],
  ["cursor", "Cursor"],
  ["vscode", "VS Code"],
  ["", "Other"],
];

function Offers() {
  const [client, setClient] = useState("claude-code");
  const demo = async () => go(`/runs/${(await change<{ id: string }>("POST", "/api/demo", {})).id}`);
  return (
    <div class="pair">
      <section class="card padded offer">
        <Glyph of={Play} />
        <h2>See it work</h2>
        <p class="muted">
          A real task in the real sandbox, on a built-in practice site. It needs no account, key or network.
        </p>
        <div>
          <Button look="primary" onClick={demo}>
            Run the demo
          </Button>
        </div>
      </section>
      <section class="card padded offer">
        <Glyph of={Cable} />
        <h2>Connect your agent</h2>
        <p class="muted">
          {client
            ? "Belay is an MCP server. One command adds it to your client."
            : "Give any MCP client this command as a stdio server."}
        </p>
        <div class="stack tight">
          <div>
            <Segments label="Client" value={client} choices={clients} onChange={setClient} />
          </div>
          <Command text={client ? `belay connect ${client}` : "belay mcp"} />
        </div>
      </section>
    </div>
  );
}
