import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Miniflare } from "miniflare";
import { unstable_splitSqlQuery as splitSql } from "wrangler";
import { packagePath } from "../package-files";

type Database = Awaited<ReturnType<Miniflare["getD1Database"]>>;

// The table of `wrangler d1 migrations apply`, so that either tool can follow the other.
const CREATE_MIGRATIONS_TABLE = `CREATE TABLE IF NOT EXISTS d1_migrations(
  id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE,
  applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP NOT NULL)`;

export async function applyMigrations(database: Database): Promise<void> {
  const folder = packagePath("migrations");
  const known = readdirSync(folder).filter((name) => name.endsWith(".sql"));
  await database.prepare(CREATE_MIGRATIONS_TABLE).run();
  const { results } = await database.prepare("SELECT name FROM d1_migrations").all();
  const applied = (results as { name: string }[]).map((row) => row.name);

  const unknown = applied.find((name) => !known.includes(name));
  if (unknown)
    throw new Error(
      `The data folder was written by a newer version (migration ${unknown}). Upgrade first.`,
    );

  for (const name of known.filter((name) => !applied.includes(name)).sort()) {
    const statements = splitSql(readFileSync(join(folder, name), "utf8")).map((sql) =>
      database.prepare(sql),
    );
    // A batch is one transaction.
    await database.batch([
      ...statements,
      database.prepare("INSERT INTO d1_migrations (name) VALUES (?)").bind(name),
    ]);
  }
}
