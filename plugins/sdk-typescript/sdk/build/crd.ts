// Derives a kind's CustomResourceDefinition from the schemas of its spec and status.

import * as z from "zod";
import type { Plugin } from "../src/plugin.ts";

type JsonSchema = z.core.JSONSchema.BaseSchema;

/** What a CRD takes as it is. Defaults are the plugin's to apply, so that it behaves alike on a CRD from elsewhere. */
const KEPT =
  /^(type|description|enum|nullable|required|pattern|multipleOf|m(in|ax)(imum|Length|Items|Properties)|exclusiveM(in|ax)imum|x-kubernetes-.*)$/;
const FORMATS = ["int32", "int64", "date-time"];
const KEEPS_ALL = "x-kubernetes-preserve-unknown-fields";
/** Look-around, back-references, Unicode escapes and `[^]`, which Go reads otherwise or not at all. */
const NOT_IN_GO = /\(\?<?[=!]|\\[1-9kupPc]|\[\^?\]/;

export function crdsOf({ manifest: { job }, crd, spec, status }: Plugin): object[] {
  if (!job || !crd) return [];
  const [group, stored] = job.apiVersion.split("/");
  if (!stored) throw new Error(`manifest.job.apiVersion must be GROUP/VERSION, not "${job.apiVersion}"`);
  const properties = { spec: structuralSchema(spec, "spec"), status: structuralSchema(status, "status") };
  const age = { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" };
  const versions = [...(crd.alsoServes ?? []), stored].map((name) => ({
    name,
    served: true,
    storage: name === stored,
    subresources: { status: {} },
    additionalPrinterColumns: [...(crd.columns ?? []), age],
    schema: { openAPIV3Schema: { type: "object", required: ["spec"], properties } },
  }));
  const names = { kind: job.kind, plural: crd.plural, singular: job.kind.toLowerCase(), shortNames: crd.shortNames };
  return [
    {
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: `${crd.plural}.${group}` },
      spec: { group, names, scope: crd.scope, versions },
    },
  ];
}

/** The subset of JSON Schema that Kubernetes takes: one type for each value, no alternatives and no references. */
export function structuralSchema(schema: z.ZodType | undefined, what: string): JsonSchema {
  try {
    const root = z.toJSONSchema(schema ?? z.looseObject({}), {
      target: "openapi-3.0",
      io: "input",
      cycles: "throw",
      override({ zodSchema, jsonSchema }) {
        // A pattern without its flags would have the API server refuse what the plugin accepts.
        const rules = [zodSchema, ...(zodSchema._zod.def.checks ?? [])].map(({ _zod }) => _zod.def);
        const hasFlags = (rule: object): boolean =>
          "pattern" in rule && rule.pattern instanceof RegExp && /[ims]/.test(rule.pattern.flags);
        if (rules.some(hasFlags)) delete jsonSchema.pattern;
      },
    });
    return rewrite(root, (root.definitions ?? root.$defs ?? {}) as Record<string, JsonSchema>);
  } catch (error) {
    const [cause] = (error as Error).message.split("\n");
    throw new Error(`the schema of the ${what} cannot go into a CRD: ${cause}`);
  }
}

function rewrite(source: JsonSchema | boolean, definitions: Record<string, JsonSchema>): JsonSchema {
  if (typeof source === "boolean") return { [KEEPS_ALL]: true };
  const inner = (schema: JsonSchema | boolean): JsonSchema => rewrite(schema, definitions);
  const { $ref, allOf, ...rest } = source;
  if ($ref) return inner({ ...definitions[$ref.split("/").at(-1) ?? ""], ...rest });
  if (allOf?.length === 1) return inner({ ...allOf[0], ...rest });

  const kept = Object.entries(source).filter(([key]) => KEPT.test(key));
  const choices = (source.anyOf ?? source.oneOf)?.map(inner);
  const schema: JsonSchema = { ...(choices && oneOf(choices)), ...Object.fromEntries(kept) };
  if (Array.isArray(schema.type)) delete schema.type;
  if (FORMATS.includes(source.format ?? "")) schema.format = source.format ?? "";
  if (schema.format || NOT_IN_GO.test(schema.pattern ?? "")) delete schema.pattern;
  if (schema.minimum === Number.MIN_SAFE_INTEGER) delete schema.minimum;
  if (schema.maximum === Number.MAX_SAFE_INTEGER) delete schema.maximum;

  if (source.type === "array") schema.items = inner(Array.isArray(source.items) ? true : (source.items ?? true));
  const fields = Object.entries(source.properties ?? {});
  if (fields.length > 0) schema.properties = Object.fromEntries(fields.map(([name, field]) => [name, inner(field)]));
  if (source.additionalProperties) {
    const values = inner(source.additionalProperties);
    // A CRD cannot have both named fields and a type for the others.
    if (fields.length > 0 || (values[KEEPS_ALL] && !values.type)) schema[KEEPS_ALL] = true;
    else schema.additionalProperties = values;
  }
  if (!schema.type && !schema["x-kubernetes-int-or-string"]) schema[KEEPS_ALL] = true;
  return schema;
}

/** What a CRD can say of a union. The plugin still checks the rest. */
function oneOf(choices: JsonSchema[]): JsonSchema {
  const [first = {}] = choices;
  if (choices.length === 1) return first;
  const types = [...new Set(choices.map(({ type }) => type ?? "any"))].sort().join();
  const nullable = choices.some((choice) => choice.nullable) ? { nullable: true } : {};
  if (types === "integer,string") return { ...nullable, "x-kubernetes-int-or-string": true };
  if (!first.type || types !== first.type || types === "array") return nullable;
  const schema = { ...nullable, type: first.type };
  if (types === "object") return { ...schema, [KEEPS_ALL]: true };
  return choices.every((choice) => choice.enum)
    ? { ...schema, enum: choices.flatMap((choice) => choice.enum ?? []) }
    : schema;
}
