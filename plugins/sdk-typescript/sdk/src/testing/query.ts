// Matches objects in memory as the host's cache would.

import type { Query } from "../context.ts";
import { valueAt } from "../json.ts";
import type { KubeObject } from "../object.ts";
import { parseLabelSelector } from "../selector.ts";

type Test = (object: KubeObject) => boolean;

export function matcher({ kind, namespace, labels = "", fields = "" }: Query): Test {
  const tests = [...labelTests(labels), ...fieldTests(fields)];
  return (object) =>
    object.kind === kind &&
    (namespace === undefined || object.metadata.namespace === namespace) &&
    tests.every((test) => test(object));
}

function labelTests(selector: string): Test[] {
  const terms = parseLabelSelector(selector);
  if (!terms) throw new TypeError(`${JSON.stringify(selector)} is not a label selector`);
  return terms.map(({ key, operator, values = [] }) => (object) => {
    const value = valueAt(object, ["metadata", "labels", key]);
    if (operator === "Exists" || operator === "DoesNotExist") return (value !== undefined) === (operator === "Exists");
    return values.some((wanted) => wanted === value) === (operator === "In");
  });
}

function fieldTests(selector: string): Test[] {
  const terms = selector.split(",").filter((term) => term.trim() !== "");
  return terms.map((term) => {
    const [, path, sign, value = ""] = /^(.*?)(!=|==?)(.*)$/.exec(term) ?? [];
    if (path === undefined) throw new TypeError(`${JSON.stringify(term)} is not a field selector`);
    return (object) => (String(valueAt(object, path.trim().split(".")) ?? "") === value.trim()) === (sign !== "!=");
  });
}
