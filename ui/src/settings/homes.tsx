import { House } from "lucide";
import { url } from "../api/client";
import { change, useQuery } from "../api/live";
import { Confirmed } from "../parts/dialog";
import { bytes, relative } from "../parts/format";
import { Empty, Item, List, line, Page } from "../parts/layout";

interface Home {
  name: string;
  marks: string[];
  runs: string[];
  bytes: number;
  used_at: string;
}

export function Homes() {
  const empty = (
    <Empty icon={House} title="No saved homes">
      Give a run a saved home, and the next one need not download everything again.
    </Empty>
  );
  return (
    <Page title="Saved homes" about="Caches and settings that last from run to run, with the marks of those runs.">
      <List of={useQuery<Home[]>("/api/homes", 3000)} empty={empty}>
        {(h) => (
          <Item
            key={h.name}
            icon={House}
            title={h.name}
            about={line(
              bytes(h.bytes),
              h.marks.length && `marked ${h.marks.join(" and ")}`,
              h.runs.length ? "in use" : `used ${relative(h.used_at, Date.now())}`,
            )}
          >
            <Confirmed
              verb="Delete"
              label={`Delete ${h.name}`}
              title={`Delete ${h.name}?`}
              text="Its files and marks are erased. The next run that names it starts with an empty home."
              run={() => change("DELETE", url`/api/homes/${h.name}`)}
            />
          </Item>
        )}
      </List>
    </Page>
  );
}
