import { peakMb } from './peak.mjs';

// Preloaded into a command, to say what it cost.
process.on('exit', () => {
  const { userCPUTime, systemCPUTime } = process.resourceUsage();
  process.stderr.write(`\n${JSON.stringify({ cpu: (userCPUTime + systemCPUTime) / 1000, mb: peakMb() })}`);
});
