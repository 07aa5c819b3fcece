/// <reference path="./wasm.d.ts" />
import { Buffer } from "node:buffer";
import type {
  BorrowedHeapCharPointer,
  EvalDetectModule,
  EvalFlags,
  HostRefId,
  IntrinsicsFlags,
  JSContextPointer,
  JSContextPointerPointer,
  JSRuntimePointer,
  JSValueConstPointerPointer,
  JSValuePointer,
  JSVoidPointer,
  QuickJSEmscriptenModule,
} from "@jitl/quickjs-ffi-types";
import loadModule from "@jitl/quickjs-wasmfile-release-sync/emscripten-module";
import { QuickJSFFI } from "@jitl/quickjs-wasmfile-release-sync/ffi";
import wasm from "#sandbox/quickjs.wasm";
import { Budget } from "./budget";
import { Heap, type Snapshot } from "./heap";

/** A value inside the engine. It is never freed: the next `reset` takes back all memory at once. */
export type Value = JSValuePointer;
export type HostFunction = (argument: (index: number) => Value) => Value | undefined;

/** The minified names of the pinned build's stack functions. */
interface StackExports {
  Oa(): number;
  Ma(top: number): void;
}

/** Where the pinned build keeps `interrupt_counter` in a JSContext. */
const COUNTDOWN_OFFSET = 232;
/** QuickJS polls this seldom, which is minutes apart if every step is a heavy built-in. */
const DEFAULT_POLL_STEPS = 10_000;
const POLL_STEPS = 50;
const MAX_STACK_BYTES = 256 * 1024;
const COMPILE_ONLY = 1 << 5;

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/**
 * One QuickJS context, driven through the C interface. The library's object wrappers keep state
 * outside the wasm memory, which a snapshot would miss. Any method may throw; `reset` makes the
 * engine whole again.
 */
export class Engine {
  readonly heap: Heap;
  readonly #module: QuickJSEmscriptenModule;
  readonly #ffi: QuickJSFFI;
  readonly #runtime: JSRuntimePointer;
  readonly #context: JSContextPointer;
  readonly #emptyStack: () => void;
  readonly #hostFunctions: HostFunction[] = [];
  #budget = new Budget(0);

  /** Waits on microtasks only. */
  static async start(): Promise<Engine> {
    const heap = new Heap();
    let stack: unknown;
    const module = await loadModule({
      wasmMemory: heap.memory,
      instantiateWasm(imports, receive) {
        const instance = new WebAssembly.Instance(wasm, imports);
        stack = instance.exports;
        receive(instance);
        return instance.exports;
      },
    });
    return new Engine(heap, module, stack as StackExports);
  }

  private constructor(heap: Heap, module: QuickJSEmscriptenModule, stack: StackExports) {
    const stackTop = stack.Oa();
    heap.assertLayout(stackTop);
    this.heap = heap;
    this.#emptyStack = () => stack.Ma(stackTop);
    this.#module = module;
    this.#ffi = new QuickJSFFI(module);
    this.#runtime = this.#ffi.QTS_NewRuntime();
    this.#context = this.#ffi.QTS_NewContext(this.#runtime, 0 as IntrinsicsFlags);
    this.#ffi.QTS_RuntimeSetMaxStackSize(this.#runtime, MAX_STACK_BYTES);
    this.#ffi.QTS_RuntimeEnableInterruptHandler(this.#runtime);
    const callbacks: Partial<QuickJSEmscriptenModule["callbacks"]> = {
      shouldInterrupt: () => this.#poll(),
      callFunction: (_asyncify, _context, _self, _count, list, id) => {
        const argument = (index: number): Value =>
          this.#ffi.QTS_ArgvGetJSValueConstPointer(list, index) as never;
        return this.#hostFunctions[id - 1]?.(argument) ?? (0 as Value);
      },
      // Called when a script drops a host function. The next reset brings it back, so it must stay.
      freeHostRef: () => undefined,
    };
    module.callbacks = callbacks as QuickJSEmscriptenModule["callbacks"];
  }

  /** Taken since the last reset. */
  get steps(): number {
    return this.#budget.steps;
  }

  /** Counts work that the host does for the script. Throws once the budget is used up. */
  spend(steps: number): void {
    this.#budget.spend(steps);
  }

  /** Returns to a snapshot, with a fresh budget. */
  reset(snapshot: Snapshot, inputBytes: number): void {
    this.#emptyStack();
    this.heap.restore(snapshot, inputBytes);
    this.heap.words[this.#countdownIndex()] = POLL_STEPS;
    this.#budget = new Budget(inputBytes);
  }

  evaluate(code: string, filename: string, compileOnly = false): Value {
    const { pointer, length } = this.#write(code);
    const flags = (compileOnly ? COMPILE_ONLY : 0) as EvalFlags;
    return this.#unwrap(
      this.#ffi.QTS_Eval(this.#context, pointer, length, filename, 0 as EvalDetectModule, flags),
    );
  }

  call(callee: Value, ...values: Value[]): Value {
    const list = this.#allocate(4 * values.length);
    this.heap.words.set(values, list / 4);
    const self = this.#ffi.QTS_GetUndefined();
    return this.#unwrap(
      this.#ffi.QTS_Call(
        this.#context,
        callee,
        self,
        values.length,
        list as JSValueConstPointerPointer,
      ),
    );
  }

  /** Runs promise callbacks until there are none. */
  settle(): void {
    this.#ffi.QTS_ExecutePendingJob(
      this.#runtime,
      -1,
      this.#allocate(4) as JSContextPointerPointer,
    );
  }

  newFunction(body: HostFunction): Value {
    const id = this.#hostFunctions.push(body) as HostRefId;
    return this.#ffi.QTS_NewFunction(this.#context, "", 0, false, id);
  }

  newNumber(number: number): Value {
    return this.#ffi.QTS_NewFloat64(this.#context, number);
  }

  /** Text crosses as a C string, so it must hold no NUL: JSON is safe. */
  newString(text: string): Value {
    const { pointer } = this.#write(text);
    const value = this.#ffi.QTS_NewString(this.#context, pointer);
    this.#module._free(pointer);
    return value;
  }

  newBuffer(bytes: Uint8Array): Value {
    const pointer = this.#allocate(bytes.length);
    this.heap.bytes.set(bytes, pointer);
    return this.#ffi.QTS_NewArrayBuffer(this.#context, pointer as JSVoidPointer, bytes.length);
  }

  readString(value: Value): string {
    const pointer = this.#ffi.QTS_GetString(this.#context, value);
    const text = this.#read(pointer);
    this.#ffi.QTS_FreeCString(this.#context, pointer);
    return text;
  }

  readBuffer(value: Value): Uint8Array {
    const pointer = allocated(this.#ffi.QTS_GetArrayBuffer(this.#context, value));
    const length = this.#ffi.QTS_GetArrayBufferLength(this.#context, value);
    const bytes = this.heap.bytes.slice(pointer, pointer + length);
    this.#module._free(pointer);
    return bytes;
  }

  /** Ends an overrun by throwing through the wasm frames, which no script can catch. */
  #poll(): 0 {
    const index = this.#countdownIndex();
    // The interpreter rewinds its countdown before it polls. The regex matcher polls on a countdown
    // of its own.
    const byInterpreter = this.heap.words[index] === DEFAULT_POLL_STEPS;
    this.heap.words[index] = POLL_STEPS;
    if (this.heap.exhausted) throw new RangeError("out of memory");
    this.#budget.spend(byInterpreter ? POLL_STEPS : DEFAULT_POLL_STEPS);
    return 0;
  }

  #countdownIndex(): number {
    return (this.#context + COUNTDOWN_OFFSET) / 4;
  }

  #unwrap(result: Value): Value {
    const error = this.#ffi.QTS_ResolveException(this.#context, result);
    if (!error) return result;
    const stack = this.readString(
      this.#ffi.QTS_GetProp(this.#context, error, this.newString("stack")),
    );
    const line = /:(\d+)/.exec(stack)?.[1];
    throw new Error(`${this.readString(error)}${line ? ` (line ${line})` : ""}`);
  }

  #allocate(size: number): number {
    return allocated(this.#module._malloc(size));
  }

  #write(text: string): { pointer: BorrowedHeapCharPointer; length: number } {
    const length = Buffer.byteLength(text);
    const pointer = this.#allocate(length + 1) as BorrowedHeapCharPointer;
    encoder.encodeInto(text, this.heap.bytes.subarray(pointer, pointer + length));
    this.heap.bytes[pointer + length] = 0;
    return { pointer, length };
  }

  #read(pointer: number): string {
    const { bytes } = this.heap;
    return decoder.decode(bytes.subarray(allocated(pointer), bytes.indexOf(0, pointer)));
  }
}

function allocated(pointer: number): number {
  if (pointer === 0) throw new RangeError("out of memory");
  return pointer;
}
