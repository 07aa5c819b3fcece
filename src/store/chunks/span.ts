/** Archived chunks that span more `seq`s than this, an hour's, have an index of their own. */
export const LONG_SPAN = 3_600_000_000;
