import { appendFileSync, renameSync, statSync } from 'node:fs';
import type { WriteLine } from '../telemetry/log.ts';

const FLUSH_MS = 100;
/** Lines that wait longer outlive the garbage collector's cheap pass, which costs more than writing them. */
const FLUSH_LINES = 64;
const MAX_BYTES = 20 * 1024 * 1024;

/** Stands in for CloudWatch Logs. A full file becomes `<path>.1`, in place of the one before. */
export function openLogFile(path: string, maxBytes = MAX_BYTES): { write: WriteLine; flush(): void } {
  let lines: string[] = [];
  let timer: NodeJS.Timeout | undefined;
  let warned = false;

  function flush(): void {
    clearTimeout(timer);
    timer = undefined;
    if (lines.length === 0) return;
    const text = Buffer.from(`${lines.join('\n')}\n`);
    lines = [];
    try {
      const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
      if (size > 0 && size + text.length > maxBytes) renameSync(path, `${path}.1`);
      appendFileSync(path, text, { mode: 0o600 });
    } catch (error) {
      if (!warned) process.emitWarning(`Log lines are being lost: ${(error as Error).message}`);
      warned = true;
    }
  }

  return {
    write(line) {
      if (lines.push(line) === FLUSH_LINES) flush();
      else timer ??= setTimeout(flush, FLUSH_MS);
    },
    flush,
  };
}
