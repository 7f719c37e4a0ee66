import { expect, test } from 'vitest';
import { addressRefusal } from '../../lib/connectors/address.ts';
import { openNetwork } from '../../lib/connectors/network.ts';

// These addresses are only judged. Nothing here opens a socket.

/** Whether an address passes: by default, with private_network, under dev, and with both. */
const verdicts = (ip: string, port = 80) =>
  [false, true].flatMap((allowLoopback) =>
    [false, true].map(
      (privateNetwork) => !addressRefusal(ip, port, { privateNetwork, allowLoopback, blockedPorts: [4567] }),
    ),
  );

const words = (text: string) => text.trim().split(/\s+/);

test.each(words('8.8.8.8 172.32.0.1 100.128.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808 2002:808:808::1'))(
  '%s is public',
  (ip) => expect(verdicts(ip, 4567)).toEqual([true, true, true, true]),
);

test.each(
  words('10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 198.18.0.1 fd12::1 ::ffff:a00:1 64:ff9b::a00:1 2002:a00:1::'),
)('%s is private', (ip) => expect(verdicts(ip)).toEqual([false, true, false, true]));

test.each(words('127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1'))('%s is loopback', (ip) => {
  expect(verdicts(ip)).toEqual([false, false, false, true]);
  expect(verdicts(ip, 4567)).toEqual([false, false, false, false]);
});

test.each(
  words(`169.254.169.254 169.254.170.2 ::ffff:a9fe:a9fe 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe:: fe80::1 fe80::1%eth0
    fd00:ec2::254 fd20:ce::254 100.100.100.200 168.63.129.16 0.0.0.0 0.1.2.3 :: ::ffff:0:0 ::7f00:1 ::ffff:0:a00:1
    64:ff9b:1::a00:1 2001::1 fec0::1 224.0.0.1 ff02::1 255.255.255.255 240.0.0.1 192.0.0.192 nonsense`),
)('%s is never called', (ip) => expect(verdicts(ip)).toEqual([false, false, false, false]));

test.each([
  ['http://2130706433/', 'loopback'],
  ['http://0x7f.1/', 'loopback'],
  ['http://app.LOCALHOST./', 'loopback'],
  ['https://[::ffff:169.254.169.254]/', 'metadata'],
  ['http://10.0.0.1/', 'private_network'],
  ['ftp://example.com/', 'not http'],
  ['nonsense', 'not a URL'],
])('the URL %s is refused without resolving it', (url, cause) => {
  expect(openNetwork({}).refusalOf(url, false)).toContain(cause);
});

test('a host name is judged only when it is resolved', () => {
  expect(openNetwork({}).refusalOf('https://example.com/', false)).toBeUndefined();
});
