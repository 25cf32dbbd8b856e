import { sentence } from "../parts/format";
import { Badge } from "../parts/layout";

export interface Health {
  state: "untried" | "healthy" | "failing";
  cause?: string;
}

const tones = { untried: "", healthy: "green", failing: "red" } as const;

export const HealthBadge = ({ of }: { of: Health }) => (
  <Badge tone={tones[of.state]} title={of.cause}>
    {sentence(of.state)}
  </Badge>
);
