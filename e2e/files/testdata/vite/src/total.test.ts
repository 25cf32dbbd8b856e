import { expect, test } from "vitest";
import { total } from "./total";

test("adds the tip", () => expect(total(100, 15)).toBe(115));
