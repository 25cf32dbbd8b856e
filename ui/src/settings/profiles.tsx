import type { Run } from "../api/types";

export const Profiles = () => null;
export const KeepProfile = (_: { run: Run }) => null;
