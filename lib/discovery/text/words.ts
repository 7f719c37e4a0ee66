import { stem } from 'porter2';
import { eng } from 'stopword';

/** English words that say little about which ability is wanted. */

const list = (text: string): string[] => text.trim().split(/\s+/);

/** Function words that can be all that tells two abilities apart, as in `light.on` and `light.off`. */
const PARTICLES = list('get all on off up down out over before after');

// What the library's list lacks: the ends of contractions, courtesies, and more function words.
const MORE = list(`
  s t m d ll re ve don isn aren doesn didn won wouldn couldn haven cannot shall will may does doing having able let
  please kindly thank thanks hi hello hey ok okay yes sure no not so just really actually certainly currently
  additionally furthermore finally lastly firstly next why when whether whose whom without within regarding according
  via per etc its us she mine myself yourself something anything someone anyone every ever ones lot bit`);

/** The words in which people ask for anything at all. They count, but less. */
const ASKING = list(`
  need want wish hope try look interested curious wonder know tell give show provide find help assist ask request
  suggest recommend offer use allow enable obtain retrieve fetch see check go think understand explore discover
  ensure consider prefer include specific specified particular certain various different detail information info
  comprehensive relevant related available possible based given current latest recent new good best great top popular
  suitable appropriate accurate effective wide range variety tool function user way thing kind type`);

export const STOP_WORDS = new Set([...eng, ...MORE].filter((word) => !PARTICLES.includes(word)));

/** By stem. Every other word weighs 1. */
export const LIGHT_WORDS = new Map([
  ...ASKING.map((word): [string, number] => [stem(word), 0.5]),
  ...PARTICLES.map((word): [string, number] => [stem(word), 0.1]),
]);

export function isParticle(word: string): boolean {
  return PARTICLES.includes(word);
}

export function isPlural(text = ''): boolean {
  return /[^sui]s$/.test(text);
}
