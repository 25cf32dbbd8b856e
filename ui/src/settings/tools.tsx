import { Cable, CircleCheck, CircleX, TriangleAlert, Wrench } from "lucide";
import { useQuery } from "../api/live";
import { risks } from "../approvals/card";
import { inert, sentence, words } from "../parts/format";
import { Badge, Facts, Failure, Item, List, Page, Section } from "../parts/layout";
import { glyphs } from "../runs/timeline";
import { useOverview } from "../state";
import { type Health, HealthBadge } from "./health";

const parts = [
  "data",
  "network",
  "side_effects",
  "reversibility",
  "idempotency",
  "retry",
  "credentials",
  "runtime",
  "audit",
  "redaction",
  "verification",
  "health",
] as const;

type Contract = Record<"name" | "description" | "risk" | (typeof parts)[number], string>;

interface Connector {
  name: string;
  problem?: string;
  capabilities: { contract: Contract; routes: { rung: string; route: string; health: Health }[] }[] | null;
}

interface Check {
  name: string;
  state: keyof typeof looks;
  detail: string;
  fix?: string;
}

const looks = { ok: ["green", CircleCheck], warn: ["amber", TriangleAlert], fail: ["red", CircleX] } as const;

const Terms = ({ of }: { of: Contract }) => <Facts rows={parts.map((part) => [sentence(words(part)), of[part]])} />;

const Risk = ({ of }: { of: Contract }) => (
  <Badge title="The least it can be. The target may raise it.">
    {of.risk} · {risks[of.risk]}
  </Badge>
);

export function Tools() {
  const connectors = useQuery<Connector[]>("/api/connectors", 2000).data;
  return (
    <Page title="Tools" about="What an agent can call, what each promises, and whether it can run here.">
      {useOverview().me.admin && <Checks />}
      {connectors?.map((connector) => (
        <Section key={connector.name} title={`Connector: ${connector.name}`}>
          <Failure error={connector.problem ? new Error(connector.problem) : undefined} />
          <List of={{ data: connector.capabilities ?? [] }} empty={null}>
            {({ contract, routes }) => (
              <Item
                key={contract.name}
                icon={Cable}
                title={contract.name}
                about={inert(contract.description)}
                more={
                  <div class="stack">
                    {routes.map((r) => (
                      <div key={r.route} class="row">
                        <Badge>{r.rung}</Badge>
                        <code class="grow">{inert(r.route)}</code>
                        <HealthBadge of={r.health} />
                      </div>
                    ))}
                    <Terms of={contract} />
                  </div>
                }
              >
                {routes.some((r) => r.health.state === "failing") && <Badge tone="red">A route is failing</Badge>}
                <Risk of={contract} />
              </Item>
            )}
          </List>
        </Section>
      ))}
      <Section title="Built in">
        <List of={useQuery<Contract[]>("/api/tools", 600_000)} empty={null}>
          {(tool) => (
            <Item
              key={tool.name}
              icon={glyphs[tool.name] ?? Wrench}
              title={tool.name}
              about={tool.description}
              more={<Terms of={tool} />}
            >
              <Risk of={tool} />
            </Item>
          )}
        </List>
      </Section>
    </Page>
  );
}

/** What `belay doctor` finds: each problem with its fix, and the rest in one row. */
function Checks() {
  const { data, error } = useQuery<Check[]>("/api/doctor", 600_000);
  const passed = data?.filter((c) => c.state === "ok") ?? [];
  return (
    <Section title="Health">
      <Failure error={error} />
      <ul class="card list">
        {!data && <li class="item muted">Checking this computer…</li>}
        {data
          ?.filter((c) => c.state !== "ok")
          .map((c) => (
            <Item
              key={c.name}
              icon={looks[c.state][1]}
              tone={looks[c.state][0]}
              title={sentence(c.name)}
              about={inert(`${sentence(c.detail).replace(/(?<!\.)$/, ".")} ${c.fix ?? ""}`)}
            />
          ))}
        {passed.length > 0 && (
          <Item
            icon={CircleCheck}
            tone="green"
            title={`${passed.length} of ${data?.length} checks pass`}
            more={<Facts rows={passed.map((c) => [c.name, c.detail || "ok"])} />}
          />
        )}
      </ul>
    </Section>
  );
}
