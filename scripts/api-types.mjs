// Prints the API's OpenAPI document as the TypeScript that src/client is typed from. It knows only
// the JSON Schema that zod writes. (openapi-typescript needs the compiler API of TypeScript 5.)

/** These names are taken by the platform's own classes. */
const RENAMED = { Request: "RequestRecord", Event: "EventRecord", Error: "ErrorBody" };
const typeName = (component) => RENAMED[component] ?? component;

const comment = (text) => (text ? `/** ${text.replaceAll("*/", "*\\/")} */\n` : "");
const member = (name, isRequired, type, description) =>
  `${comment(description)}${JSON.stringify(name)}${isRequired ? "" : "?"}: ${type};\n`;
const union = (types) => `(${types.join(" | ")})`;

function objectType({ properties, required = [], additionalProperties: others }) {
  if (!properties) return `{ [key: string]: ${typeOf(others)} }`;
  const members = Object.entries(properties).map(([name, field]) =>
    member(name, required.includes(name), typeOf(field), field.description),
  );
  return `{\n${members.join("")}${others ? "[key: string]: unknown;\n" : ""}}`;
}

function typeOf(schema = {}) {
  if (schema.$ref?.startsWith("#/components/")) return typeName(schema.$ref.split("/").at(-1));
  if (schema.const !== undefined) return JSON.stringify(schema.const);
  if (schema.enum) return union(schema.enum.map((value) => JSON.stringify(value)));
  if (schema.anyOf || schema.oneOf) return union((schema.anyOf ?? schema.oneOf).map(typeOf));
  if (schema.allOf) return `(${schema.allOf.map(typeOf).join(" & ")})`;
  if (Array.isArray(schema.type))
    return union(schema.type.map((type) => typeOf({ ...schema, type })));
  if (schema.type === "object") return objectType(schema);
  if (schema.prefixItems) return `[${schema.prefixItems.map(typeOf).join(", ")}]`;
  if (schema.type === "array") return `${typeOf(schema.items)}[]`;
  return schema.type === "integer" ? "number" : (schema.type ?? "unknown");
}

const jsonOf = (part) => part?.content?.["application/json"]?.schema;

function operationType({ parameters = [], requestBody, responses }) {
  const parametersIn = (place, key) => {
    const found = parameters.filter((parameter) => parameter.in === place);
    const members = found.map(({ name, required, schema }) =>
      member(name, required, typeOf(schema), schema.description),
    );
    const isRequired = found.some(({ required }) => required);
    return found.length > 0 ? member(key, isRequired, `{\n${members.join("")}}`) : "";
  };
  const [, success] = Object.entries(responses).find(([status]) => status < 300);
  const members = [
    parametersIn("path", "params"),
    parametersIn("query", "query"),
    requestBody ? member("body", requestBody.required, typeOf(jsonOf(requestBody))) : "",
    member("answer", true, typeOf(jsonOf(success))),
  ];
  return `{\n${members.join("")}}`;
}

export function apiTypes({ paths, components }) {
  const records = Object.entries(components.schemas).map(
    ([name, schema]) => `export type ${typeName(name)} = ${typeOf(schema)};\n`,
  );
  const methods = ["get", "post", "put", "patch", "delete"].map((method) => {
    const operations = Object.entries(paths)
      .filter(([, item]) => item[method])
      .map(([path, item]) => member(path, true, operationType(item[method]), item[method].summary));
    return member(method.toUpperCase(), true, `{\n${operations.join("")}}`);
  });
  return `// Written by \`npm run build\` from the API's routes. Do not edit.
${records.join("")}
export interface Operations {\n${methods.join("")}}\n`;
}
