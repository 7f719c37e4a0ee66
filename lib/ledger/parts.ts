import { cached } from '../aws/cache.ts';
import { pack, unpack } from '../aws/packing.ts';
import type { Key, Table } from '../aws/table.ts';
import { digest } from '../base/digest.ts';
import { type Json, parseJson, stringifyJson } from '../base/json.ts';
import type { Action, Input, Parts, Sealed } from './action.ts';
import { ifAbsent, isLive, retainedFrom } from './records.ts';
import { withChore } from './state.ts';

const INLINE_INPUT_BYTES = 32 * 1024;
/** The input of a call that its caller waits for is stored as if the action ended this much later. */
const SPARE_MS = 3_600_000;

/** A large value that is ready to store: a record can name it before it is saved. */
export type Packed = { parts: Parts; pieces: Uint8Array[] };

/** A caller waits while these are packed. Level 3 would save a tenth of the bytes, and take half as long again. */
const LEVEL = 2;

/** Named by the packed bytes, so that two racing writers of one action cannot mix their pieces. */
export async function packParts(actionId: string, text: string): Promise<Packed> {
  const bytes = Buffer.from(text);
  const pieces = await pack(bytes, LEVEL);
  const name = `${actionId}#${digest(Buffer.concat(pieces))}`;
  return { parts: { parts: name, count: pieces.length, bytes: bytes.length }, pieces };
}

const atHand = new WeakMap<Parts, Json>();

/** For as long as the record in memory has these very `parts`, their value need not be read back. */
export function keepAtHand(parts: Parts, value: Json): void {
  atHand.set(parts, value);
}

/** Inputs and outputs that could pass an item's size limit. */
export function openParts(table: Table, retentionMs: number) {
  const keysOf = ({ parts, count }: Parts): Key[] => Array.from({ length: count }, (_, n) => ({ pk: `${parts}#${n}` }));
  const expiry = (from: number): number => Math.ceil((from + retentionMs) / 1000);

  /** False if a piece is there already. That one has the same bytes, and keeps its own expiry. */
  async function save({ parts, pieces }: Packed, expiring = true, from = Date.now()): Promise<boolean> {
    const expires = expiring ? expiry(from) : undefined;
    const puts = keysOf(parts).map((key, n) => table.put({ ...key, bytes: pieces[n], expires }, ifAbsent()));
    return (await Promise.all(puts)).every(Boolean);
  }

  async function load(parts: Parts): Promise<Json | undefined> {
    const items = await Promise.all(keysOf(parts).map((key) => table.get(key)));
    return items.every(isLive) ? parseJson(await unpack(items.map((item) => item.bytes as Uint8Array))) : undefined;
  }

  // Someone who pages through an output, or loops over a list, should not pay for all of it each time. Held weakly,
  // since one value can take a quarter of a function's memory, which the next call may need.
  const recent = cached(async (name) => new WeakRef({ value: await load(JSON.parse(name)) }), { max: 3, ms: 60_000 });

  async function recall(parts: Parts): Promise<Json | undefined> {
    if (atHand.has(parts)) return atHand.get(parts);
    const name = JSON.stringify(parts);
    const kept = (await recent.get(name)).deref();
    if (kept?.value === undefined) recent.forget(name);
    return kept ? kept.value : recall(parts);
  }

  async function outputOf({ full_output, result }: Action): Promise<Json | undefined> {
    return full_output ? recall(full_output) : result.output;
  }

  async function sealedOf({ sealed }: Action): Promise<Sealed | undefined> {
    return sealed && 'parts' in sealed ? ((await recall(sealed)) as Sealed | undefined) : sealed;
  }

  async function findInputOf({ input }: Action): Promise<Input | undefined> {
    return 'parts' in input ? ((await recall(input)) as Input | undefined) : input;
  }

  /** Keeps an action's large values for as long as the action: without end while that is unfinished or held. */
  async function retain({ input, full_output, sealed, undo_parts, next, held, ...times }: Action): Promise<void> {
    const large = [input, full_output, sealed, undo_parts].filter((value) => value && 'parts' in value) as Parts[];
    const change =
      next || held
        ? { remove: '#expires' }
        : { set: '#expires = :expires', values: { expires: expiry(retainedFrom(times)) } };
    await Promise.all(
      large.flatMap(keysOf).map((key) => table.update(key, { ...change, if: 'attribute_exists(#pk)' })),
    );
  }

  return {
    save,
    retain,
    recall,
    findInputOf,
    outputOf,
    sealedOf,

    /**
     * The action with a large input moved to items of its own. Those are stored before the record, so that no record
     * lacks its params, and they expire if no record follows. A call that runs at once mostly ends within moments, so
     * the chore that takes the expiry off is put off, and is dropped if the action has ended by then.
     */
    async withInputStored(action: Action): Promise<Action> {
      const text = stringifyJson(action.input);
      if (Buffer.byteLength(text) <= INLINE_INPUT_BYTES) return action;
      const packed = await packParts(action.id, text);
      const runsAtOnce = action.inline_until !== undefined && action.next !== undefined && !action.held;
      const from = Date.now() + (runsAtOnce ? SPARE_MS : 0);
      const isNew = await save(packed, action.next !== undefined || !action.held, from);
      const stored = { ...action, input: packed.parts };
      return action.next ? withChore(stored, 'retain', isNew ? from : Date.now()) : stored;
    },

    async inputOf(action: Action): Promise<Input> {
      const found = await findInputOf(action);
      if (!found) throw new Error(`The input of ${action.id} is no longer stored.`);
      return found;
    },

    /** Lets a large input expire, once the record has another in its place. */
    async releaseInput(before: Action, { input }: Action): Promise<void> {
      const isReplaced = 'parts' in before.input && !('parts' in input && input.parts === before.input.parts);
      if (isReplaced) await retain({ ...before, next: undefined, held: undefined });
    },
  };
}
