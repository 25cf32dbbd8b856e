import {
  AppWindow,
  Ban,
  Cable,
  Folder,
  Gauge,
  GitBranch,
  Globe,
  Hammer,
  type IconNode,
  KeyRound,
  Plug,
  Plus,
  Send,
  ShieldCheck,
  Terminal,
  TriangleAlert,
  UserRoundCheck,
} from "lucide";
import { useState } from "preact/hooks";
import { type Query, useQuery } from "../api/live";
import { manage, undo } from "../api/manage";
import type { Access, Grant, Proposal, Scope } from "../api/types";
import { Operations } from "../approvals/inbox";
import { Button, Field, Segments } from "../parts/controls";
import { Dialog, Opens } from "../parts/dialog";
import { count, inert, relative, sentence, words } from "../parts/format";
import { Badge, Empty, Item, List, line, Note, Page, Section, When } from "../parts/layout";
import { AccessFields, tidy } from "../runs/access";
import { runName } from "../runs/standing";
import { useOverview } from "../state";

const kinds: Record<string, [IconNode, string]> = {
  site: [Globe, "Site"],
  external: [Send, "Change without asking"],
  folder: [Folder, "Folder"],
  app: [AppWindow, "App"],
  secret: [KeyRound, "Secret"],
  shell: [Terminal, "Sandboxed shell"],
  toolchains: [Hammer, "Your toolchains"],
  port: [Cable, "TCP port"],
  git: [GitBranch, "Git over SSH"],
  plugin: [Plug, "Plugin"],
  profile: [UserRoundCheck, "Profile"],
  destructive: [TriangleAlert, "Ask about destructive actions"],
  limit: [Gauge, "Limit"],
};

export function GrantList({ grants, empty }: { grants: Query<Grant[]>; empty: string }) {
  const { runs, me } = useOverview();
  return (
    <List
      of={grants}
      empty={
        <Empty icon={ShieldCheck} title="No grants">
          {empty}
        </Empty>
      }
    >
      {(g) => {
        const [icon, kind] = kinds[g.capability] ?? [ShieldCheck, g.capability];
        const run = runs.find((r) => r.id === g.run);
        const title = inert(
          g.capability === "external" ? `${g.actions?.join(", ") ?? ""} ${g.resource}` : g.resource || kind,
        );
        const actions =
          g.capability === "folder"
            ? g.actions?.length === 1
              ? "read"
              : "read and write, staged"
            : g.capability !== "external" && g.actions?.join(", ");
        const limits = Object.entries(g.constraints ?? {}).map(([name, value]) =>
          value === true ? words(name) : `${words(name)} ${value}`,
        );
        const about = line(
          g.deny ? "Prohibited" : g.constraints?.reads ? "Only reads" : g.resource && kind,
          actions,
          ...limits.filter((text) => text !== "reads"),
          run ? runName(run) : g.project && `project ${g.project}`,
          g.subject !== `person:${me.name}` && g.subject.replace(":", " "),
          g.expires_at && `expires ${relative(g.expires_at, Date.now())}`,
        );
        return (
          <Item key={g.id} icon={g.deny ? Ban : icon} tone={g.deny ? "red" : ""} title={title} about={about}>
            <Badge>{sentence(g.scope)}</Badge>
            <Button
              look="quiet compact danger"
              label={`Revoke ${title}`}
              onClick={() => manage("grant.revoke", { ids: [g.id] })}
            >
              Revoke
            </Button>
          </Item>
        );
      }}
    </List>
  );
}

/** Adds to a run's access or, with no run, makes a standing rule. */
export function AddGrants({ run, onClose }: { run?: string; onClose: () => void }) {
  const [access, setAccess] = useState<Access>({});
  const [op, setOp] = useState("grant.add");
  const [scope, setScope] = useState<Scope>("project");
  const [project, setProject] = useState("default");
  const where = run ? { run } : scope === "project" ? { scope, project } : { scope };
  const action = {
    label: op === "grant.add" ? "Grant" : "Prohibit",
    run: () => manage(op, { ...tidy(access), ...where }),
  };
  return (
    <Dialog title={run ? "Add access to this run" : "Add a rule"} onClose={onClose} action={action}>
      {!run && (
        <div class="row wrap">
          <Segments
            label="Effect"
            value={op}
            choices={[
              ["grant.add", "Allow"],
              ["grant.prohibit", "Prohibit"],
            ]}
            onChange={setOp}
          />
          <Segments<Scope>
            label="Scope"
            value={scope}
            choices={[
              ["project", "In a project"],
              ["global", "Everywhere"],
            ]}
            onChange={setScope}
          />
        </div>
      )}
      {!run && scope === "project" && <Field label="Project" required value={project} onInput={setProject} />}
      <AccessFields access={access} onChange={setAccess} />
    </Dialog>
  );
}

interface Tally {
  name: string;
  prompts: number;
  approved: number;
  denied: number;
  advice?: string;
}

export function Grants() {
  const grants = useQuery<Grant[]>("/api/grants", 500);
  return (
    <Page
      title="Grants"
      about="What agents may use without asking. Revoking takes effect at once, in live runs too."
      actions={
        <Opens look="primary" icon={Plus} dialog={(close) => <AddGrants onClose={close} />}>
          Add a rule
        </Opens>
      }
    >
      <GrantList
        grants={grants}
        empty="A grant appears here when you start a run with it, or approve something for more than once."
      />
      <Prompts />
      <History />
    </Page>
  );
}

function Prompts() {
  const stats = useQuery<{ prompts: number; runs: Tally[] | null; noisy: Tally[] | null }>(
    "/api/approvals/stats",
    2000,
  ).data;
  const { runs } = useOverview();
  if (!stats?.prompts) return null;
  return (
    <Section
      title="Prompts per run"
      actions={
        <span class="muted small">
          {count(stats.prompts, "prompt")} in {count(runs.length, "run")}
        </span>
      }
    >
      {stats.noisy?.slice(0, 3).map((t) => (
        <Note key={t.name} tone="amber">
          <code>{inert(t.name)}</code> asked {t.prompts} times. {inert(t.advice ?? "")}
        </Note>
      ))}
      <div class="card">
        <table>
          <thead>
            <tr>
              <th>Run</th>
              <th>Asked</th>
              <th>Approved</th>
              <th>Denied</th>
            </tr>
          </thead>
          <tbody>
            {stats.runs?.slice(0, 10).map((t) => {
              const run = runs.find((r) => r.id === t.name);
              return (
                <tr key={t.name}>
                  <td>
                    <a href={`#/runs/${t.name}`}>{run ? runName(run) : t.name}</a>
                  </td>
                  <td>{t.prompts}</td>
                  <td>{t.approved}</td>
                  <td>{t.denied}</td>
                </tr>
              );
            })}
          </tbody>
        </table>
      </div>
    </Section>
  );
}

function History() {
  const decided = useQuery<Proposal[]>("/api/proposals?all=true", 500).data?.filter((p) => p.status !== "pending");
  if (!decided?.length) return null;
  return (
    <Section title="Recent changes to settings">
      <ul class="card list">
        {decided.slice(0, 10).map((p) => (
          <Item
            key={p.id}
            icon={ShieldCheck}
            title={inert(p.operations.map((o) => o.summary).join("; "))}
            about={line(p.requester.replace("person:", ""), p.detail)}
            more={
              <div class="stack">
                <Operations of={p} />
                {p.undoable && p.status === "applied" && (
                  <div>
                    <Button look="compact" onClick={() => undo(p)}>
                      Undo
                    </Button>
                  </div>
                )}
              </div>
            }
          >
            <Badge tone={p.status === "applied" ? "green" : ""}>{sentence(p.status)}</Badge>
            <span class="when muted small">
              <When time={p.created_at} />
            </span>
          </Item>
        ))}
      </ul>
    </Section>
  );
}
