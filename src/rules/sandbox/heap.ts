const PAGE_BYTES = 2 ** 16;
const MIB = 2 ** 20;
const INITIAL_BYTES = 16 * MIB;
const USUAL_LIMIT_BYTES = 32 * MIB;
const HIGHEST_LIMIT_BYTES = 64 * MIB;

/**
 * The memory layout of the QuickJS build that package.json pins: static data, a 5 MiB stack, then
 * the heap. `assertLayout` refuses a build that differs.
 */
const HEAP_START = 5_333_088;
const STATIC_END = HEAP_START - 5 * MIB;
const HEAP_END_ADDRESS = 86_864;

/** All that the engine knows between two calls, when its stack is empty. */
export interface Snapshot {
  statics: Uint8Array;
  heap: Uint8Array;
}

/**
 * The engine's linear memory. QuickJS's own memory limit does not hold in wasm, so growth is
 * limited here.
 */
export class Heap {
  readonly memory = new WebAssembly.Memory({
    initial: INITIAL_BYTES / PAGE_BYTES,
    maximum: HIGHEST_LIMIT_BYTES / PAGE_BYTES,
  });
  bytes = new Uint8Array(this.memory.buffer);
  words = new Int32Array(this.memory.buffer);
  /** Whether the latest request for more memory was refused. */
  exhausted = false;
  #limit = USUAL_LIMIT_BYTES;

  constructor() {
    const grow = this.memory.grow.bind(this.memory);
    this.memory.grow = (pages: number): number => {
      this.exhausted = this.bytes.length + pages * PAGE_BYTES > this.#limit;
      if (this.exhausted) throw new RangeError("The sandbox is out of memory");
      const before = grow(pages);
      this.bytes = new Uint8Array(this.memory.buffer);
      this.words = new Int32Array(this.memory.buffer);
      return before;
    };
  }

  /** Wasm memory never shrinks, so an engine that grew for a large body is better thrown away. */
  get oversized(): boolean {
    return this.bytes.length > USUAL_LIMIT_BYTES;
  }

  /** To be called before the engine is set up. */
  assertLayout(stackTop: number): void {
    const used = this.#end() - HEAP_START;
    if (stackTop !== HEAP_START || used < 0 || used > PAGE_BYTES) {
      throw new Error("The installed QuickJS build is not the one that package.json pins");
    }
  }

  snapshot(): Snapshot {
    return {
      statics: this.bytes.slice(0, STATIC_END),
      heap: this.bytes.slice(HEAP_START, this.#end()),
    };
  }

  /**
   * The allocator's state is restored too, so whatever lies beyond the snapshot is free memory
   * again.
   */
  restore(snapshot: Snapshot, inputBytes: number): void {
    this.bytes.set(snapshot.statics, 0);
    this.bytes.set(snapshot.heap, HEAP_START);
    this.exhausted = false;
    const extra = Math.floor(inputBytes / MIB) * 8 * MIB;
    this.#limit = Math.min(USUAL_LIMIT_BYTES + extra, HIGHEST_LIMIT_BYTES);
  }

  #end(): number {
    return this.words[HEAP_END_ADDRESS / 4] as number;
  }
}
