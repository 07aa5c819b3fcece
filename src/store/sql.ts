type Value = string | number | null;

/**
 * SQL text with its parameters. drizzle only declares the tables: loading it would slow start-up.
 */
export class Sql {
  constructor(
    readonly text: string,
    readonly values: Value[] = [],
  ) {}
}

/** Values become parameters; nested Sql is spliced in. */
export function sql(strings: TemplateStringsArray, ...parts: (Value | Sql)[]): Sql {
  // Joined and not added up: JSON.stringify is slow for a call that holds any added-up string.
  const texts = [strings[0]];
  const values: Value[] = [];
  parts.forEach((part, position) => {
    if (part instanceof Sql) values.push(...part.values);
    else values.push(part);
    texts.push(part instanceof Sql ? part.text : "?", strings[position + 1]);
  });
  return new Sql(texts.join(""), values);
}

export const raw = (text: string): Sql => new Sql(text);

export const joinSql = (parts: Sql[], separator: string): Sql =>
  new Sql(
    parts.map((part) => part.text).join(separator),
    parts.flatMap((part) => part.values),
  );

/** The conditions that are given, all of which must hold. */
export const allOf = (...conditions: (Sql | false | undefined)[]): Sql =>
  joinSql([raw("1"), ...conditions.filter((condition) => condition instanceof Sql)], " AND ");

/**
 * A list as a table with `key` and `value`. It takes one of the 100 parameters that a statement may
 * have.
 */
export const each = (items: readonly unknown[]): Sql => sql`json_each(${JSON.stringify(items)})`;

/**
 * `each` for tuples with many columns. json_each would render `value` anew for each; OFFSET keeps
 * it to once.
 */
export const eachTuple = (tuples: readonly unknown[]): Sql =>
  sql`(SELECT key, value FROM ${each(tuples)} LIMIT -1 OFFSET 0)`;

/**
 * A column of long texts that travels beside the tuples, where it need not be escaped and parsed as
 * JSON once more. A tuple holds the two numbers that `add` returns.
 */
export class TextColumn {
  readonly #texts: string[] = [];
  #bytes = 0;

  add(text: string | null): [start: number | null, length: number] {
    if (text === null) return [null, 0];
    const [start, length] = [this.#bytes + 1, Buffer.byteLength(text)];
    this.#texts.push(text);
    this.#bytes += length + 1;
    return [start, length];
  }

  /** For SELECT, given where the tuples have the two numbers. */
  at(position: number): Sql {
    const place = raw(`value ->> ${position}, value ->> ${position + 1}`);
    // Apart, so that halves of surrogate pairs cannot join and shift what follows. The last space
    // keeps the blob from being empty, which substr would turn into NULL.
    return sql`CAST(substr(CAST(${[...this.#texts, ""].join(" ")} AS BLOB), ${place}) AS TEXT)`;
  }
}

/** For the right side of IN. */
export const among = (items: readonly Value[]): Sql => sql`(SELECT value FROM ${each(items)})`;

/** `value ->> 0, value ->> 1, …`: the columns of a row that `each` made from a tuple. */
export const tupleColumns = (count: number): Sql =>
  raw(Array.from({ length: count }, (_, position) => `value ->> ${position}`).join(", "));

/** D1's clock in microseconds. It is a whole millisecond, so even. */
export const CLOCK = raw("(CAST(unixepoch('subsec') * 1000 AS INTEGER) * 1000)");

const prepare = (db: D1Database, query: Sql): D1PreparedStatement =>
  db.prepare(query.text).bind(...query.values);

export const all = async <Row>(db: D1Database, query: Sql): Promise<Row[]> =>
  (await prepare(db, query).all<Row>()).results;

export const first = async <Row>(db: D1Database, query: Sql): Promise<Row | null> =>
  (await all<Row>(db, query))[0] ?? null;

export const run = (db: D1Database, query: Sql): Promise<D1Result> => prepare(db, query).run();

/** One call and one transaction. */
export const batch = <Row = unknown>(db: D1Database, queries: Sql[]): Promise<D1Result<Row>[]> =>
  db.batch<Row>(queries.map((query) => prepare(db, query)));

/** The rows of one statement of a batch. */
export const rowsOf = <Row>(result: D1Result | undefined): Row[] =>
  (result?.results ?? []) as Row[];

/** Runs a statement on a Durable Object's own database. */
export const exec = <Row>(storage: DurableObjectStorage, query: Sql): Row[] =>
  storage.sql.exec(query.text, ...query.values).toArray() as Row[];
