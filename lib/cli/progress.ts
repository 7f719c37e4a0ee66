const EVERY_MS = 1000;

/** Says how far long work has come, on standard error. Work that ends within a second says nothing. */
export function progressOf(describe: (done: number, total: number) => string): (done: number, total: number) => void {
  let last = performance.now();
  return (done, total) => {
    if (done === 0 || done === total || performance.now() - last < EVERY_MS) return;
    last = performance.now();
    process.stderr.write(`${describe(done, total)}\n`);
  };
}
