import { startDev } from '../../lib/local/dev.ts';

// `dev` in a process of its own. The options are its one argument, and it prints what it started.
const dev = await startDev(JSON.parse(process.argv[2] as string));
process.on('SIGTERM', () => dev.stop());
console.log(JSON.stringify(dev));
