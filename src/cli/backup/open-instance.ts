import type { Client } from "../client";

/** "create" also takes a data folder that does not exist yet. */
export type Purpose = "read" | "change" | "create";

export interface OpenInstance {
  client: Client;
  /** How to give this instance a further encryption key, where that is known. */
  keyAdvice?: string;
}
