import { styleText } from "node:util";

export type Style = Parameters<typeof styleText>[0];

export const paint = (style: Style | undefined, text: string): string =>
  style && process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;

const STATUS_STYLES: [RegExp, Style][] = [
  [/^(SUCCESSFUL|COMPLETED|accepted|enabled|resolved)$/, "green"],
  [/^(FAILED|rejected|open)$/, "red"],
  [/^(SCHEDULED|HOLD|paused|disabled)$/, "yellow"],
];

export const statusStyle = (status: string): Style | undefined =>
  STATUS_STYLES.find(([pattern]) => pattern.test(status))?.[1];

/** Times stay in UTC, as --from and --to read them. */
export const shortTime = (iso: string): string => `${iso.slice(0, 19)}Z`;

export const terminalWidth = (): number => process.stdout.columns || 100;
