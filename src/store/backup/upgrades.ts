// A backup may have fewer migrations than the instance that it is restored into. A table that it
// lacks stays empty, and a column that it lacks takes its default. A migration that also changes
// existing rows needs a step here, which does the same to each row as it is loaded.

import { transformsBeforeFilters } from "../../model/rule-order";
import type { BackupTable, Row } from "../../model/schemas/backup";

interface RowUpgrade {
  /** The file in migrations/. The step runs on backups that were made without it. */
  migration: string;
  table: BackupTable;
  upgrade(row: Row): Row;
}

/** In the order of their migrations. */
const ROW_UPGRADES: RowUpgrade[] = [
  {
    migration: "0004_rule_order.sql",
    table: "connections",
    upgrade: (row) => ({ ...row, rules: transformsBeforeFilters(row.rules as string) }),
  },
];

/** The row as it would be had the `missing` migrations run on it. */
export const upgradeRow = (table: BackupTable, row: Row, missing: string[]): Row =>
  ROW_UPGRADES.filter((step) => step.table === table && missing.includes(step.migration)).reduce(
    (upgraded, step) => step.upgrade(upgraded),
    row,
  );
