import { FileDiff } from "lucide";
import type { Run } from "../api/types";
import { Empty } from "../parts/layout";

export const useChanges = (_run?: Run) => ({ staged: 0 });

export const Changes = (_: { run: Run; changes: { staged: number } }) => (
  <Empty icon={FileDiff} title="No staged changes" />
);
