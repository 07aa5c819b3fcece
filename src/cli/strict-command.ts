import { Command, type Option } from "commander";

const MAY_BE_EMPTY = new Set(["description", "cursor", "next"]);

/** The parser of a flag that may be given several times. */
export const repeatable = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/**
 * Refuses two things that commander lets pass: a flag given twice, whose first value would be
 * dropped, and an empty value, which usually comes from a shell variable that is not set.
 */
export class StrictCommand extends Command {
  /** Each flag's value so far. Its two spellings count as one. */
  readonly #seen = new Map<string, string | null>();

  override createCommand(name?: string): Command {
    return new StrictCommand(name);
  }

  override addOption(option: Option): this {
    const name = option.name().replaceAll("_", "-");
    if (option.required || option.optional) {
      this.on(`option:${option.name()}`, (value: string | null) => {
        if (value === "" && !MAY_BE_EMPTY.has(name)) this.error(`--${name} must not be empty.`);
        const isRepeated = this.#seen.has(name) && this.#seen.get(name) !== value;
        if (isRepeated && option.parseArg !== repeatable)
          this.error(`--${name} takes one value, and was given twice.`);
        this.#seen.set(name, value);
      });
    }
    return super.addOption(option);
  }
}
