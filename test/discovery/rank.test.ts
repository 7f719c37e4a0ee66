import fc from 'fast-check';
import { expect, test } from 'vitest';
import { digest } from '../../lib/base/digest.ts';
import { evaluate } from '../../lib/discovery/evaluate.ts';
import { pageFrom, postingsIn, profilesIn, SEARCH_VERSION } from '../../lib/discovery/index/page.ts';
import { profileOf } from '../../lib/discovery/index/profile.ts';
import { findOverlaps } from '../../lib/discovery/overlap.ts';
import { bestOf } from '../../lib/discovery/rank.ts';
import { languagesOf, mainLanguages } from '../../lib/discovery/text/languages.ts';
import { ability, SHOP, searchIn } from './support.ts';

const WORLD = [
  ...SHOP,
  ability('getWeatherForecast', 'Tomorrow outdoors.'),
  ability('HTTPProxy_restart', 'Bounces it.'),
  ability('light.on', 'Switches the lamp.'),
  ability('light.off', 'Switches the lamp.'),
  ability('zh', '查询仓库的库存数量'),
  ability('ja', 'ホテルの部屋を予約します'),
  ability('ko', '비밀번호를 변경합니다'),
  ability('th', 'ค้นหาร้านอาหารใกล้เคียง'),
  ability('ru', 'Отправляет сообщение клиенту'),
  ability('hi', 'बिजली का बिल भरें'),
  ability('ar', 'يَحْجِز تذكرة سفر'),
  ability('fr', 'Télécharge une pièce jointe'),
  ability('repo', 'Keeps a to-do list on GitHub.'),
  ability('js', 'Explains __proto__ and the constructor.'),
];

test.each([
  ['tracking parcels', 'parcel.track'],
  ['I want my money back', 'refund.create'],
  ['weather forecasts', 'getWeatherForecast'],
  ['restart the http proxy', 'HTTPProxy_restart'],
  ['turn the light on', 'light.on'],
  ['turn the light off', 'light.off'],
  ['ＰＡＲＣＥＬ', 'parcel.track'],
  ['parc', 'parcel.track'],
  ['will it rain', 'getWeatherForecast'],
  ['reimburse them', 'refund.create'],
  ['还有多少库存？', 'zh'],
  ['帮我退款', 'refund.create'],
  ['明天的天气', 'getWeatherForecast'],
  ['部屋の予約', 'ja'],
  ['비밀번호 변경', 'ko'],
  ['ร้านอาหาร', 'th'],
  ['отправить сообщения', 'ru'],
  ['बिजली बिल', 'hi'],
  ['يحجز', 'ar'],
  ['piece', 'fr'],
  ['constructor', 'js'],
  ['github', 'repo'],
  ['todo', 'repo'],
  ['refund.status', 'refund.status'],
  ['refundCreate', 'refund.create'],
  ['REFUND_CREATE', 'refund.create'],
  ['hi', 'hi'],
  ['please run refund_status for the order', 'refund.status'],
])('"%s" finds %s first', (query, id) => {
  expect(searchIn(WORLD)(query)[0]).toBe(id);
});

test.each(['xylophone', 'the of and', '?!', ';0;1\n', '!earlier'])('%j finds nothing', (query) => {
  expect(searchIn(WORLD)(query)).toEqual([]);
});

test('of two ids that differ only in punctuation, the one that was typed comes first', () => {
  const find = searchIn([ability('a.b', 'One.'), ability('a_b', 'Two.')]);
  expect([find('a.b')[0], find('a_b')[0]]).toEqual(['a.b', 'a_b']);
});

test('avoid_when lowers an ability only for a query that it fits better, and attracts none', () => {
  const without = SHOP.map((one) => ({ ...one, avoid_when: undefined }));
  const query = 'a customer asks how the earlier refund is going';
  expect(searchIn(without)(query)[0]).toBe('refund.create');
  expect(searchIn(SHOP)(query)[0]).toBe('refund.status');
  expect(searchIn(SHOP)('refund the customer')[0]).toBe('refund.create');
  expect(searchIn(SHOP)('earlier')).toEqual([]);
});

test('the last of 200 long triggers counts, and together they take no query from a better match', () => {
  const filler = (at) =>
    `a customer has a question about topic ${at} and also mentions a parcel. `.padEnd(480, 'more chatter here ');
  const trigger = Array.from({ length: 200 }, (_, at) => (at < 199 ? filler(at) : `${filler(at)} zeppelin`));
  const find = searchIn([...SHOP, ability('chat.answer', 'Answers in a chat.', { trigger })]);
  expect(find('zeppelin')).toEqual(['chat.answer']);
  expect(find('track a parcel')[0]).toBe('parcel.track');
  expect(find('parcel')[0]).toBe('parcel.track');
});

test('a word that triggers repeat counts for more than one that they mention once', () => {
  const other = ability('other', 'Other.', { trigger: ['a lamp', 'a socket', 'the socket'] });
  const found = searchIn([ability('one', 'Lamp.'), ability('two', 'Socket.'), other])('lamp socket');
  expect(found.filter((id) => id !== 'other')).toEqual(['two', 'one']);
});

test('params count at any depth and through references, but hidden and unused ones do not', () => {
  const input_schema = {
    properties: { lines: { items: { $ref: '#/$defs/line' } }, operator: { 'x-from': 'caller.user' } },
    $defs: {
      line: {
        properties: { giftWrap: { description: 'Adds a ribbon', enum: ['velvet'] }, parts: { $ref: '#/$defs/line' } },
      },
      unused: { description: 'Submarine' },
    },
  };
  const find = searchIn([...SHOP, ability('cart.fill', 'Fills it.', { input_schema })]);
  for (const query of ['gift wrap', 'ribbons', 'velvet']) expect(find(query)).toEqual(['cart.fill']);
  for (const query of ['operator', 'submarine']) expect(find(query)).toEqual([]);
});

test('a huge schema adds a bounded number of terms, its outer params first', () => {
  const inner = Object.fromEntries(Array.from({ length: 5000 }, (_, at) => [`p${at}`, { description: `Field ${at}` }]));
  const huge = ability('huge', 'Huge.', { input_schema: { properties: { body: { properties: inner }, tenant: {} } } });
  expect(profileOf(huge, 'v').terms.length).toBeLessThan(2000);
  expect(searchIn([huge])('tenant')).toEqual(['huge']);
});

test('a value in the query leads to the ability that takes its kind', () => {
  const by = (name) => ability(`user.by${name.length}`, 'Finds a user.', { input: { [name]: { type: 'string' } } });
  expect(searchIn([by('name'), by('email')])('the user ann@shop.test')[0]).toBe('user.by5');
});

test('a synonym in a description counts for more than one that a param mentions', () => {
  const passing = ability('a', 'Stores it.', { input: { picture: { type: 'string', desc: 'A picture' } } });
  expect(searchIn([passing, ability('b', 'Finds a picture in a large archive.')])('photo')).toEqual(['b', 'a']);
});

test('words in quotes count for less than those around them', () => {
  const find = searchIn([ability('a', 'Kettle.'), ability('b', 'Reminder.')]);
  expect(find('"kettle" reminder')).toEqual(['b', 'a']);
});

test('two characters of one Chinese word count for more than two that are only neighbours', () => {
  expect(searchIn([ability('a', '园门'), ability('b', '公园')])('公园门口')).toEqual(['b', 'a']);
});

test('a page gives back every term that went into it, whatever the text', () => {
  const texts = fc.array(fc.string({ unit: 'binary', maxLength: 30 }), { minLength: 1, maxLength: 6 });
  const property = fc.property(texts, (descriptions) => {
    const profiles = descriptions.map((text, at) =>
      profileOf(ability(`a${at}`, `${text} 𠀀一 ${at}`, { avoid_when: [text] }), 'v'),
    );
    const page = pageFrom(profiles);
    expect(pageFrom(profilesIn(page))).toEqual(page);
    for (const [at, { terms }] of profiles.entries()) {
      for (const term of terms) expect(postingsIn(page, term).filter((_, n) => n % 2 === 0)).toContain(at);
    }
  });
  fc.assert(property, { seed: 1 });
});

test('the best few are those of a full sort', () => {
  const property = fc.property(fc.array(fc.nat(5)), fc.integer({ min: 1, max: 4 }), (scores, count) => {
    const sorted = [...scores.keys()].filter((at) => scores[at] > 0).sort((a, b) => scores[b] - scores[a]);
    expect(bestOf(Float64Array.from(scores), count)).toEqual(sorted.slice(0, count));
  });
  fc.assert(property, { seed: 1 });
});

test('text becomes other terms only together with a new version of the index', () => {
  const page = pageFrom(WORLD.map((one) => profileOf(one, 'v')));
  expect([SEARCH_VERSION, digest(JSON.stringify(page))]).toMatchInlineSnapshot(`
    [
      2,
      "bd0c00398c2f600c7662feacf22a09ad",
    ]
  `);
});

test.each([
  [['Refunds an order'], ['English']],
  [['Get order'], ['English']],
  [['获取Twitter的热门话题'], ['Chinese']],
  [
    ['Refunds a paid order.', '给客户退款'],
    ['English', 'Chinese'],
  ],
  [['ホテルの部屋を予約します'], ['Japanese']],
  [['Reembolsa un pedido pagado al cliente'], ['Spanish']],
  [['Отправляет сообщение клиенту, который оформил этот заказ'], ['Russian']],
  [['Ακυρώνει μια παραγγελία'], ['Greek']],
  [['מבטל הזמנה של לקוח'], ['Hebrew']],
])('%j is written in %j', (texts, names) => {
  expect(mainLanguages(languagesOf(texts).map((code) => [code, 1]))).toEqual(names);
});

test('abilities overlap by description or trigger, until their author tells them apart', () => {
  const [first, twin] = [ability('a', 'Cancels a paid order.'), ability('b', 'Cancel the paid orders')];
  expect(findOverlaps(SHOP)).toEqual([]);
  expect(findOverlaps([first, ...SHOP, twin])).toEqual([{ ability_id: 'b', other: 'a' }]);
  expect(findOverlaps([first, { ...twin, avoid_when: ['it has shipped'] }])).toEqual([]);
  expect(
    findOverlaps([
      { ...first, scenes: ['x'] },
      { ...twin, scenes: ['y'] },
    ]),
  ).toEqual([]);
  expect(findOverlaps([{ ...first, trigger: ['Undo it'] }, ability('c', 'Other.', { trigger: ['undo it'] })])).toEqual([
    { ability_id: 'c', other: 'a', trigger: 'undo it' },
  ]);
});

test('the measures are those worked out by hand', () => {
  const trials = [
    { query: 'one', relevant: ['a'], found: ['b', 'c', 'a'] },
    { query: 'two', relevant: ['a', 'b'], found: ['a'] },
  ];
  // (1 / log2(4) + 1 / (1 + 1 / log2(3))) / 2
  expect(evaluate(trials)).toEqual({
    queries: 2,
    ndcg_at_5: 55.7,
    recall_at_10: 75,
    first: 50,
    confused: [{ wanted: 'a', found: 'b', count: 1, example: 'one' }],
  });
});
