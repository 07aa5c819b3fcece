import { isJsonObject, MAX_INTEGER_DIGITS } from "../model/syntax/json";
import { childOf } from "./fields";

type Numeric = number | bigint;

const INTEGER = /^[+-]?\d+$/;
const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

export const isNumeric = (value: unknown): value is Numeric =>
  typeof value === "number" || typeof value === "bigint";

export function numberIn(text: string): Numeric | undefined {
  if (text.length <= MAX_INTEGER_DIGITS && INTEGER.test(text)) return BigInt(text);
  return DECIMAL.test(text) ? Number(text) : undefined;
}

/**
 * -1, 0 or 1 for two numbers or two strings. Any other pair gives NaN, which fails every
 * comparison. `fromText` says that the value comes from a header, query or form, where a number can
 * only be written as text.
 */
export function compare(value: unknown, operand: unknown, fromText: boolean): number {
  if (typeof operand === "string")
    return typeof value === "string" ? order(value, operand) : Number.NaN;
  if (!isNumeric(operand)) return Number.NaN;
  const number = fromText && typeof value === "string" ? numberIn(value) : value;
  return isNumeric(number) ? order(number, operand) : Number.NaN;
}

function order<T extends Numeric | string>(left: T, right: T): number {
  if (left < right) return -1;
  return left > right ? 1 : 0;
}

/** Whole values, in any key order. */
export function equals(value: unknown, operand: unknown, fromText: boolean): boolean {
  if (isNumeric(operand)) return compare(value, operand, fromText) === 0;
  if (Array.isArray(operand)) {
    if (!Array.isArray(value) || value.length !== operand.length) return false;
    return operand.every((entry, n) => equals(value[n], entry, fromText));
  }
  if (isJsonObject(operand)) {
    const keys = Object.keys(operand);
    if (!isJsonObject(value) || Object.keys(value).length !== keys.length) return false;
    return keys.every((key) => equals(childOf(value, key), operand[key], fromText));
  }
  return value === operand;
}
