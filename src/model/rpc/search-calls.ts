/** A document is an archived chunk of requests. A term is a keyed hash, never a payload's text. */
export interface SearchIndexCalls extends Rpc.DurableObjectBranded {
  /** `terms` are separated by spaces. Safe to repeat. */
  add(document: number, terms: string): void;
  remove(documents: number[]): void;
  /**
   * The documents that have all of the terms, or null if there are more than `limit`. In place of
   * a term, the one at the same position of `alternatives` will do.
   */
  find(terms: string[], limit: number, alternatives?: string[]): number[] | null;
  /** The same for the documents that have any of the terms. */
  findAny(terms: string[], limit: number): number[] | null;
}
