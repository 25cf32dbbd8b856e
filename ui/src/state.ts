import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Approval, Person, Proposal, Run, Write } from "./api/types";

/** What the sidebar and most screens need, fetched once for all of them. */
export interface Overview {
  me: Person;
  runs: Run[];
  approvals: Approval[];
  proposals: Proposal[];
  writes: Write[];
}

export const OverviewContext = createContext<Overview>({
  me: { name: "", admin: false },
  runs: [],
  approvals: [],
  proposals: [],
  writes: [],
});

export const useOverview = () => useContext(OverviewContext);
