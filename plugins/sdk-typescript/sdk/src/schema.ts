// Reads JSON through an author's schema, with errors that name the field.

import type * as z from "zod";
import { safeParse, toDotPath } from "zod/v4/core";
import { isRecord } from "./json.ts";

/** Enough to act on, while a list of a thousand bad items still gives a short message. */
const MAX_ISSUES = 5;

type Path = PropertyKey[];

/** `at` is where the value lies within `what`. */
export function parse<T>(schema: z.ZodType<T>, value: unknown, what: string, at: Path = []): T {
  // Each call has a fresh instance, so code that zod compiled for the schema would be used only once.
  const result = schema.safeParse(value, { jitless: true });
  if (result.success) return result.data;
  const issues = result.error.issues.slice(0, MAX_ISSUES).map(({ path, message }) => {
    const field = toDotPath([...at, ...path]);
    return field ? `${field}: ${message}` : message;
  });
  throw new Error(`cannot read ${what}: ${issues.join("; ")}`);
}

/** Like `parse`, but a key that `z.object` would drop is an error. */
export function parseStrictly<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const [unknown] = unknownFields(schema, value, []);
  if (unknown) throw new Error(`cannot read ${what}: ${unknown}`);
  return parse(schema, value, what);
}

function unknownFields(schema: z.core.$ZodType, value: unknown, path: Path): string[] {
  const definition = (schema as z.core.$ZodTypes)._zod.def;
  const entries = isRecord(value) ? Object.entries(value) : [];
  switch (definition.type) {
    case "object":
      return entries.flatMap(([key, item]) => {
        const field = Object.hasOwn(definition.shape, key) ? definition.shape[key] : definition.catchall;
        if (field) return unknownFields(field, item, [...path, key]);
        const known = Object.keys(definition.shape).map((name) => `\`${name}\``);
        const advice = known.length > 0 ? `expected ${known.join(" or ")}` : "there are no fields";
        return [`unknown field \`${toDotPath([...path, key])}\`, ${advice}`];
      });
    case "record":
      return entries.flatMap(([key, item]) => unknownFields(definition.valueType, item, [...path, key]));
    case "array": {
      const items = Array.isArray(value) ? value : [];
      return items.flatMap((item, index) => unknownFields(definition.element, item, [...path, index]));
    }
    case "union": {
      const chosen = definition.options.find((option) => safeParse(option, value).success);
      return chosen ? unknownFields(chosen, value, path) : [];
    }
    case "pipe":
      return unknownFields(definition.in, value, path);
    case "lazy":
      return unknownFields(definition.getter(), value, path);
    default:
      return "innerType" in definition ? unknownFields(definition.innerType, value, path) : [];
  }
}
