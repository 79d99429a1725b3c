// Finds the parts of a JSON Schema that describe one place in a file.

import { ITEM } from "./yaml-path.ts";

export interface Schema {
  $ref?: string;
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
  then?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  enum?: unknown[];
  type?: string | string[];
  description?: string;
}

/** Every alternative that may apply at `path`. */
export function schemasAt(root: Schema, path: string[]): Schema[] {
  const child = ({ items, properties, additionalProperties }: Schema, step: string) =>
    step === ITEM ? items : (properties?.[step] ?? additionalProperties);
  return path.reduce(
    (schemas, step) =>
      alternatives(
        root,
        schemas.map((schema) => child(schema, step)),
      ),
    alternatives(root, [root]),
  );
}

function alternatives(root: Schema, starts: unknown[]): Schema[] {
  const found = new Set<Schema>();
  const add = (schema: unknown) => typeof schema === "object" && schema !== null && found.add(schema);
  starts.forEach(add);
  // A set's loop also visits what is added during it.
  for (const { $ref, anyOf = [], oneOf = [], allOf = [], then } of found) {
    [...anyOf, ...oneOf, ...allOf, then, $ref && resolve(root, $ref)].forEach(add);
  }
  return [...found];
}

function resolve(root: Schema, reference: string): unknown {
  const keys = reference.split("/").slice(1);
  return keys.reduce<unknown>((node, key) => (node as Record<string, unknown> | undefined)?.[key], root);
}
