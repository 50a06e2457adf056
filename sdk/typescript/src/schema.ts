// Turns a tool's schema into JSON Schema, and runs the validation of a library's schema. See https://standardschema.dev.
import type { Schema, Value } from "./types.js";

type Side = "input" | "output";
type Issue = { message: string; path?: (PropertyKey | { key: PropertyKey })[] };
interface Standard {
  vendor: string;
  validate?(value: unknown): { value?: unknown; issues?: Issue[] } | Promise<{ value?: unknown; issues?: Issue[] }>;
  jsonSchema?: Record<Side, (options: { target: string; libraryOptions?: object }) => object>;
}

const standard = (schema: Value): Standard | undefined => schema?.["~standard"];
const converted = { input: new WeakMap<object, object>(), output: new WeakMap<object, object>() };

export function toJsonSchema(schema: Schema | undefined, side: Side): unknown {
  if (schema == null || typeof schema === "boolean") return schema;
  if (!converted[side].has(schema)) converted[side].set(schema, convert(schema, side));
  return converted[side].get(schema);
}

function convert(schema: object, side: Side): object {
  const { vendor, jsonSchema } = standard(schema) ?? {};
  if (jsonSchema) return jsonSchema[side]({ target: "draft-2020-12", libraryOptions: vendor === "zod" ? zodOptions(side) : undefined });
  // Any other library's object, or a wrapper around a schema, would pass for a JSON Schema that allows everything.
  if (typeof schema !== "object" || !isData(schema) || "jsonSchema" in schema) {
    throw new Error(`its ${side}Schema is neither plain JSON Schema nor one that converts itself, as a z.object() of zod 4.2 or later does`);
  }
  // So would a bare map of fields.
  if (Object.keys(schema).length === 0 || Object.entries(schema).some(isKeyword)) return schema;
  throw new Error(`its ${side}Schema has no keyword of JSON Schema; put its fields in {type: "object", properties: {...}}`);
}

const keywords = new RegExp(
  "^(\\$.+|x-.+|type|enum|const|default|examples?|(all|any|one)Of|not|if|required|properties|propertyNames|items|contains|definitions|dependencies|" +
  "dependent(Required|Schemas)|(additional|pattern|prefix|unevaluated|unique|min|max)(Properties|Items|Length)|(exclusiveM|m)(in|ax)imum|multipleOf|" +
  "nullable|deprecated|(read|write)Only|content(Encoding|MediaType))$");
// The last four are common names of fields too.
const isKeyword = ([key, value]: [string, unknown]) => keywords.test(key) || (/^(title|description|format|pattern)$/.test(key) && typeof value === "string");

/** Whether this is an object literal or a module, of any realm. */
export const isPlain = (value: unknown) => typeof value === "object" && value !== null && !Object.getPrototypeOf(Object.getPrototypeOf(value) ?? Object.prototype);

function isData(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return typeof value !== "function";
  return (Array.isArray(value) || isPlain(value)) && Object.values(value).every(isData);
}

/** What JSON Schema cannot represent is left to zod's validation, unless no input could ever pass that. */
const zodOptions = (side: Side) => ({
  unrepresentable: "any",
  override({ zodSchema, jsonSchema }: Value) {
    const { type, coerce, checks = [] } = zodSchema._zod.def;
    // A pattern has no flags, so it would refuse what the regex takes. Several patterns stand in allOf.
    if (type === "string" && [zodSchema, ...checks].some((check) => /[imsv]/.test(check._zod.def.pattern?.flags ?? ""))) {
      delete jsonSchema.pattern;
      delete jsonSchema.allOf;
    }
    if (type === "bigint") Object.assign(jsonSchema, { type: "integer", format: "bigint" });
    if (type === "date") Object.assign(jsonSchema, { type: "string", format: "date-time" });
    if (side === "output" || coerce) return;
    if (type === "bigint" || type === "date") throw new Error(`its input arrives as JSON, so use z.coerce.${type}() for z.${type}()`);
    if (["map", "set", "file", "symbol"].includes(type)) throw new Error(`its input arrives as JSON, which never fits z.${type}()`);
  },
});

/** Gives the input with the schema's defaults and transforms, or throws what is wrong with it. */
export async function validate(schema: Schema | undefined, input: unknown): Promise<unknown> {
  const { value, issues } = (await standard(schema)?.validate?.(input)) ?? { value: input };
  if (!issues) return value;
  const place = (path: Issue["path"] = []) => ["input", ...path.map((part) => String(typeof part === "object" ? part.key : part))].join(".");
  throw new Error(issues.map((issue) => `${place(issue.path)}: ${issue.message}`).join("; "));
}
