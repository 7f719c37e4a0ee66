import { isContainer, type Json, type JsonObject } from '../../base/json.ts';
import { pointerTo } from '../../base/json-pointer.ts';

/** An image or a sound inside an output: `holder[key]` is its base64, and `path` points at that. */
export type Media = { holder: JsonObject; key: string; path: string; type: 'image' | 'audio'; mimeType: string };

/** The keys of a type and of its bytes: in MCP's image and audio blocks, in its resources, and in an HTTP system's file. */
const SHAPES = [
  { label: 'mimeType', key: 'data' },
  { label: 'mimeType', key: 'blob' },
  { label: 'content_type', key: 'base64' },
];

/** Providers refuse a whole request over an image of any other type. */
const SHOWN = /^(?:image\/(?:png|jpe?g|gif|webp)|audio\/[\w.+-]{1,50})(?=\s*(?:;|$))/i;

/** How the bytes of each type of image start, in hex. */
const IMAGE_STARTS = {
  'image/png': /^89504e470d0a1a0a/,
  'image/jpeg': /^ffd8ff/,
  'image/gif': /^474946383[79]61/,
  'image/webp': /^52494646.{8}57454250/,
};
const IMAGE_OR_UNNAMED = /^(?:image\/|(?:application|binary)\/octet-stream)/i;

/** An image goes by its bytes: file stores often name no type, and Claude refuses a request over a wrong one. */
function mimeTypeOf(stated: Json | undefined, data: Json | undefined): string | undefined {
  if (typeof stated !== 'string' || typeof data !== 'string') return undefined;
  const start = IMAGE_OR_UNNAMED.test(stated) ? Buffer.from(data.slice(0, 16), 'base64').toString('hex') : '';
  const [found] = Object.entries(IMAGE_STARTS).find(([, pattern]) => pattern.test(start)) ?? [];
  return found ?? SHOWN.exec(stated)?.[0].toLowerCase().replace('image/jpg', 'image/jpeg');
}

/** `data` is base64. Nothing for what a model cannot be shown. */
export function shownMediaOf(
  stated: Json | undefined,
  data: Json | undefined,
): Pick<Media, 'type' | 'mimeType'> | undefined {
  const mimeType = mimeTypeOf(stated, data);
  return mimeType ? { type: mimeType.startsWith('image/') ? 'image' : 'audio', mimeType } : undefined;
}

/** Whether bytes of this type are worth a look. */
export const mayBeMedia = (stated: string): boolean => IMAGE_OR_UNNAMED.test(stated) || SHOWN.test(stated);

/** A value that has been masked, in whole or in part, is no base64. */
const isBase64 = (text: Json | undefined): boolean =>
  typeof text === 'string' && text !== '' && text.length % 4 === 0 && !/[^A-Za-z0-9+/]/.test(text.replace(/==?$/, ''));

/** The first `most` images and sounds, in the order of the output. */
export function mediaIn(output: Json | undefined, most: number): Media[] {
  const found: Media[] = [];
  const keys: (string | number)[] = [];
  function visit(value: Json[] | JsonObject): void {
    if (Array.isArray(value)) {
      for (let at = 0; at < value.length; at++) visitMember(at, value[at]);
      return;
    }
    if (value.mimeType !== undefined || value.content_type !== undefined) note(value);
    for (const key in value) visitMember(key, value[key]);
  }
  function visitMember(key: string | number, member: Json | undefined): void {
    if (!isContainer(member) || found.length >= most) return;
    keys.push(key);
    visit(member);
    keys.pop();
  }
  function note(holder: JsonObject): void {
    for (const { label, key } of SHAPES) {
      const shown = shownMediaOf(holder[label], holder[key]);
      if (!shown || !isBase64(holder[key])) continue;
      const path = [...keys, key].reduce<string>(pointerTo, '');
      found.push({ holder, key, path, ...shown });
      return;
    }
  }
  if (isContainer(output)) visit(output);
  return found;
}
