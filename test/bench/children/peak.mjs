import { readFileSync } from 'node:fs';

/** This process's peak memory. On Linux, `maxRSS` starts at that of the parent, which a long run has made large. */
export function peakMb() {
  if (process.platform !== 'linux') return process.resourceUsage().maxRSS / 1024;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]) / 1024;
}
