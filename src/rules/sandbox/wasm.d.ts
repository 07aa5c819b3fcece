// An alias under "imports" in package.json: wrangler takes a file for wasm only if the specifier
// ends in ".wasm".
declare module "#sandbox/quickjs.wasm" {
  const compiled: WebAssembly.Module;
  export default compiled;
}
