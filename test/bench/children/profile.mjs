import { renameSync, writeFileSync } from 'node:fs';
import { Session } from 'node:inspector/promises';
import { join } from 'node:path';

// Preloaded into `dev` and its child by --profile. One SIGUSR2 starts a CPU profile and the next one writes it.
// The session is inside the process, and opens no port.

const file = join(process.env.PROFILE_FOLDER, String(process.pid));
let session;

process.on('SIGUSR2', async () => {
  if (session) {
    const { profile } = await session.post('Profiler.stop');
    session.disconnect();
    session = undefined;
    writeFileSync(`${file}.draft`, JSON.stringify(profile));
    renameSync(`${file}.draft`, `${file}.cpuprofile`);
    return;
  }
  session = new Session();
  session.connect();
  await session.post('Profiler.enable');
  await session.post('Profiler.start');
});
