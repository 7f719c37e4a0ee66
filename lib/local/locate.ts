import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { readPrivate, writePrivate } from './private-file.ts';

export const DEFAULT_DATA = '.agent-reach';
const DEV_FILE = 'dev.json';

export type Located = { url: string; key: string };
type DevFile = { url: string; admin_key: string; pid: number };
/** Where a running `dev` keeps its data, and the folder it was started in. */
type Pointer = { data: string; cwd: string };

const pointerFolder = (): string => join(process.env.XDG_STATE_HOME || join(homedir(), '.local/state'), 'agent-reach');

/** Makes this process's `dev` findable, and gives the function that withdraws it. */
export function announceDev(data: string, { url, key }: Located): () => void {
  const files = [join(data, DEV_FILE)];
  writePrivate(join(data, DEV_FILE), { url, admin_key: key, pid: process.pid } satisfies DevFile);
  try {
    mkdirSync(pointerFolder(), { recursive: true, mode: 0o700 });
    const pointer = join(pointerFolder(), `${Date.now()}-${process.pid}.json`);
    writePrivate(pointer, { data, cwd: process.cwd() } satisfies Pointer);
    files.push(pointer);
  } catch {
    // With no home to write in, it is still found from the folder that holds its data.
  }
  return () => {
    for (const file of files.splice(0)) rmSync(file, { force: true });
  };
}

/** The running `dev` that belongs to this folder or the nearest one above it, or else this user's newest. */
export async function locateDev(from = process.cwd()): Promise<Located | undefined> {
  const pointers = readPointers();
  const candidates: string[] = [];
  for (let folder = from, below = ''; folder !== below; below = folder, folder = dirname(folder)) {
    candidates.push(
      join(folder, DEFAULT_DATA),
      ...pointers.filter(({ cwd }) => cwd === folder).map(({ data }) => data),
    );
  }
  for (const data of new Set([...candidates, ...pointers.map(({ data }) => data)])) {
    const dev = await liveDev(data);
    if (dev) return dev;
  }
  return undefined;
}

/** The `dev` that is using a data folder now. One that was killed leaves its file behind. */
export async function liveDev(data: string): Promise<Located | undefined> {
  try {
    const dev = readPrivate<DevFile>(join(data, DEV_FILE));
    if (!dev || !isOurProcess(dev.pid)) return undefined;
    const { hostname, port } = new URL(dev.url);
    await new Promise((resolve, reject) => {
      const socket = connect(Number(port), hostname, () => resolve(socket.destroy())).on('error', reject);
    });
    return { url: dev.url, key: dev.admin_key };
  } catch {
    return undefined;
  }
}

/** Newest first. Those of processes that have ended are removed. */
function readPointers(): Pointer[] {
  try {
    const names = readdirSync(pointerFolder()).filter((name) => /^\d+-\d+\.json$/.test(name));
    return names
      .sort()
      .reverse()
      .flatMap((name) => {
        const path = join(pointerFolder(), name);
        if (isOurProcess(Number(name.split(/[-.]/)[1]))) return readPrivate<Pointer>(path) ?? [];
        rmSync(path, { force: true });
        return [];
      });
  } catch {
    return [];
  }
}

function isOurProcess(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
