// Prints the contract's types, from the JSON Schema that the first argument names.
//
// A general generator would make every field with a default optional, also in what the host gives, where it is
// always present. It would also not know that a Date serves as a time in what a plugin returns.

import { readFileSync } from "node:fs";

interface Schema {
  $ref?: string;
  type?: string | string[];
  description?: string;
  format?: string;
  default?: unknown;
  const?: unknown;
  enum?: unknown[];
  oneOf?: Schema[];
  anyOf?: Schema[];
  items?: Schema | true;
  properties?: Record<string, Schema | true>;
  required?: string[];
  additionalProperties?: Schema | boolean;
}

/** The types that the host makes and a plugin only reads. */
const GIVEN = ["Conclusion", "NodeProgress", "Progress", "Pulled", "PulledImage", "StepResult", "Totals", "Versions"];
const SCALARS: Record<string, string> = { boolean: "boolean", integer: "number", number: "number", string: "string" };

function comment(schema: Schema | true): string {
  if (schema === true || !schema.description) return "";
  // Rust's links between items lead nowhere here.
  const text = schema.description.replace(/\[(`[^`]+`|[^\]]+(?=\]\())\](\(crate::\S+\))?/g, "$1");
  const lines = text.replaceAll("*/", "*\\/").split("\n");
  return lines.length === 1 ? `\n/** ${lines[0]} */\n` : `\n/**\n${lines.map((line) => ` * ${line}\n`).join("")} */\n`;
}

function objectOf(schema: Schema, isGiven: boolean): string {
  const { properties = {}, required = [], additionalProperties } = schema;
  const fields = Object.entries(properties).map(([name, field]) => {
    const isPresent = required.includes(name) || (isGiven && field !== true && field.default !== undefined);
    const type = typeOf(field, isGiven);
    const mayBeUndefined = !isPresent && !isGiven && type !== "unknown";
    return `${comment(field)}${name}${isPresent ? "" : "?"}: ${type}${mayBeUndefined ? " | undefined" : ""};`;
  });
  if (fields.length > 0) return `{${fields.join("")}}`;
  const values = additionalProperties ?? true;
  return `Record<string, ${values === false ? "never" : typeOf(values, isGiven)}>`;
}

/** Null is left out: the host omits what is absent, and so should a plugin. */
function typeOf(schema: Schema | true, isGiven: boolean): string {
  if (schema === true) return "unknown";
  if (schema.$ref) return schema.$ref.replace("#/$defs/", "");
  if (schema.const !== undefined) return JSON.stringify(schema.const);
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  const choices = (schema.oneOf ?? schema.anyOf)?.filter((choice) => choice.type !== "null");
  if (choices) {
    // Fields beside a choice belong to each of its members.
    const whole = (choice: Schema): Schema => ({
      ...choice,
      properties: { ...choice.properties, ...schema.properties },
      required: [...(choice.required ?? []), ...(schema.required ?? [])],
    });
    const members = choices.map((choice) => `${comment(choice)}| ${typeOf(whole(choice), isGiven)}`).join("");
    return choices.length === 1 ? members.replace("| ", "") : members;
  }
  const types = [schema.type ?? []].flat().filter((type) => type !== "null");
  const names = types.map((type) => {
    if (type === "object") return objectOf(schema, isGiven);
    if (type === "array") return `(${typeOf(schema.items ?? true, isGiven)})[]`;
    if (schema.format === "date-time" && !isGiven) return "Date | string";
    const scalar = SCALARS[type];
    if (!scalar) throw new Error(`the type ${type} is not known`);
    return scalar;
  });
  return names.join(" | ") || "unknown";
}

const contract: { $defs: Record<string, Schema> } = JSON.parse(readFileSync(process.argv[2] ?? "", "utf8"));
console.log("// Code generated from schemas/contract.schema.json. DO NOT EDIT.");
for (const [name, schema] of Object.entries(contract.$defs)) {
  console.log(`\n${comment(schema)}export type ${name} = ${typeOf(schema, GIVEN.includes(name))};`);
}
