import type { Row } from "../../model/backup";

const SPACE = 0x20;

/**
 * A pack made during a backup repeats bodies that were already read from their rows. No restored row would refer to
 * those lines, so no erasure would find them.
 */
export class LatePacks {
  private packedThrough = 0;
  private readonly usedLines = new Map<string, [start: number, end: number][]>();

  noteState(rows: Row[]): void {
    for (const { key, value } of rows)
      if (key === "packed_through") this.packedThrough = Number(value);
  }

  noteRequests(rows: Row[]): void {
    for (const { pack } of rows) {
      const [key = "", offset, length] = `${pack}`.split(":");
      if (!this.isLate(key)) continue;
      const lines = this.usedLines.get(key) ?? [];
      lines.push([Number(offset), Number(offset) + Number(length)]);
      this.usedLines.set(key, lines);
    }
  }

  isUnused(key: string): boolean {
    return this.isLate(key) && !this.usedLines.has(key);
  }

  /** Blanks them as an erasure does, so that the other lines keep their places. */
  withoutUnusedLines(key: string, bytes: Uint8Array): Uint8Array {
    const lines = this.usedLines.get(key);
    if (!lines) return bytes;
    const kept = new Uint8Array(bytes.length).fill(SPACE);
    for (const [start, end] of lines) kept.set(bytes.subarray(start, end), start);
    return kept;
  }

  /** A pack's key starts with the number of its first request. */
  private isLate(key: string): boolean {
    return Number(/^packs\/(\d+)/.exec(key)?.[1]) > this.packedThrough;
  }
}
