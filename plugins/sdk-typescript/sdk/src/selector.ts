// Label selectors, as a field of a spec and as the text that kubectl takes.

import * as z from "zod";
import type { Operator, Requirement } from "./contract.ts";

/** Kubernetes' label selector, for a field of a spec. */
export const labelSelectorSchema = z.object({
  matchLabels: z.record(z.string(), z.string()).optional(),
  matchExpressions: z
    .array(
      z.object({
        key: z.string(),
        operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]),
        values: z.array(z.string()).optional(),
      }),
    )
    .optional(),
});

const KEY = /^([a-z\d]([\w.-]{0,251}[a-z\d])?\/)?[a-z\d]([\w.-]{0,61}[a-z\d])?$/i;
const VALUE = /^([a-z\d]([\w.-]{0,61}[a-z\d])?)?$/i;
/** Each form of a term captures the key, and then the values if it has any. The first that matches applies. */
const TERMS: [RegExp, Operator][] = [
  [/^(\S+)\s+in\s*\((.*)\)$/, "In"],
  [/^(\S+)\s+notin\s*\((.*)\)$/, "NotIn"],
  [/^(.*?)!=(.*)$/, "NotIn"],
  [/^(.*?)==?(.*)$/, "In"],
  [/^!(.*)$/, "DoesNotExist"],
  [/^(.*)$/, "Exists"],
];

/** The terms of a selector such as `tier=batch,zone in (a,b)`, or undefined if the text is not one. */
export function parseLabelSelector(text: string): Requirement[] | undefined {
  if (text.trim() === "") return [];
  const terms = text.split(/,(?![^(]*\))/).map((term) => parseTerm(term.trim()));
  return terms.every((term) => term !== undefined) ? terms : undefined;
}

function parseTerm(term: string): Requirement | undefined {
  for (const [form, operator] of TERMS) {
    const match = form.exec(term);
    if (!match) continue;
    const key = match[1]?.trim() ?? "";
    const values = match[2]?.split(",").map((value) => value.trim()) ?? [];
    return KEY.test(key) && values.every((value) => VALUE.test(value)) ? { key, operator, values } : undefined;
  }
  return undefined;
}
