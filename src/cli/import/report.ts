import { claimName } from "../routes/references";
import type { Settings } from "./hookdeck-api";

/** Stands for `${NAME}` in an entry, whose other text has to be escaped. */
export class Variable {
  constructor(
    readonly name: string,
    /** Text that comes before it in the same value. */
    readonly prefix = "",
  ) {}
}

/** What the user has to know after an import: the differences, and the variables to set. */
export class Report {
  readonly notes: string[] = [];
  /** What each variable holds, by name. */
  readonly variables = new Map<string, string>();
  readonly #taken = new Set<string>();

  about(kind: string, name: string): Subject {
    const note = (text: string): void => void this.notes.push(`${kind} ${name}: ${text}`);
    const variable = (key: string, meaning = key): Variable => {
      const claimed = claimName(this.#taken, `${kind}_${name}_${key}`);
      this.variables.set(claimed, `${meaning} of ${kind} ${name}`);
      return new Variable(claimed);
    };
    const noteUnused = (settings: Settings, prefix: string): void => {
      for (const [key, value] of Object.entries(settings))
        if (value !== null && value !== undefined) note(`${prefix}${key} is not carried over.`);
    };
    return { note, variable, noteUnused };
  }

  /** One variable for every entry that asks for it. */
  sharedVariable(name: string, meaning: string): Variable {
    this.variables.set(name, meaning);
    return new Variable(name);
  }
}

/** The report's part on one record. */
export interface Subject {
  note(text: string): void;
  variable(key: string, meaning?: string): Variable;
  /** Names each of these settings that has a value. The values may be secret, and stay out. */
  noteUnused(settings: Settings, prefix: string): void;
}
