// SHA-256 (FIPS 180-4), for the codes in a prompt's tags. Browsers withhold their own from a page served over
// plain HTTP, as a team's build server often does.
const PRIMES = Array.from({ length: 310 }, (_, n) => n + 2).filter((n, _, all) =>
  all.every((other) => other >= n || n % other),
);
const takeFraction = (root) => ((root % 1) * 2 ** 32) >>> 0;
const ROUND_CONSTANTS = PRIMES.map((prime) => takeFraction(Math.cbrt(prime)));

function sha256(bytes) {
  const padded = new Uint8Array(Math.ceil((bytes.length + 9) / 64) * 64);
  padded.set(bytes);
  padded[bytes.length] = 0x80;
  const view = new DataView(padded.buffer);
  view.setBigUint64(padded.length - 8, BigInt(bytes.length) * 8n);
  const turn = (word, by) => (word >>> by) | (word << (32 - by));
  const state = Uint32Array.from(PRIMES.slice(0, 8), (prime) => takeFraction(Math.sqrt(prime)));
  const words = new Uint32Array(64);
  for (let start = 0; start < padded.length; start += 64) {
    let [a, b, c, d, e, f, g, h] = state;
    for (let n = 0; n < 64; n++) {
      const [x, y] = [words[n - 15], words[n - 2]];
      words[n] =
        n < 16
          ? view.getUint32(start + 4 * n)
          : words[n - 16] +
            (turn(x, 7) ^ turn(x, 18) ^ (x >>> 3)) +
            words[n - 7] +
            (turn(y, 17) ^ turn(y, 19) ^ (y >>> 10));
      const first = h + (turn(e, 6) ^ turn(e, 11) ^ turn(e, 25)) + ((e & f) ^ (~e & g)) + ROUND_CONSTANTS[n] + words[n];
      const second = (turn(a, 2) ^ turn(a, 13) ^ turn(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
      [a, b, c, d, e, f, g, h] = [(first + second) | 0, a, b, c, (d + first) | 0, e, f, g];
    }
    [a, b, c, d, e, f, g, h].forEach((word, n) => (state[n] += word));
  }
  return Uint8Array.from({ length: 32 }, (_, n) => state[n >> 2] >>> (24 - 8 * (n % 4)));
}
