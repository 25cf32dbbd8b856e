import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Person, Run, Waiting } from "./api/types";

/** What the sidebar and most screens need, fetched once for all of them. */
export interface Overview {
  me: Person;
  runs: Run[];
  inbox: Waiting[];
}

export const OverviewContext = createContext<Overview>({
  me: { name: "", admin: false },
  runs: [],
  inbox: [],
});

export const useOverview = () => useContext(OverviewContext);
