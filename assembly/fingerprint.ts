// A fingerprint is a hash by which text is looked up without being decoded. It is never negative.

export const BLANK = 0;
/** In place of a fingerprint or an offset: only parsing can tell. */
export const UNCLEAR = -1;

/** 2^64 over the golden ratio, which spreads bits well. */
const MULTIPLIER = (u64(0x9e3779b9) << 32) | 0x7f4a7c15;

/** Takes eight bytes at a time, so where a text is divided into ranges makes a difference. */
export function withRange(fingerprint: i32, start: usize, end: usize): i32 {
  let hash = u64(fingerprint);
  for (let at = start; at < end; at += 8) {
    const bytesPastEnd = at + 8 - min(at + 8, end);
    hash = (rotl(hash, 29) ^ (load<u64>(at) << (8 * bytesPastEnd))) * MULTIPLIER;
  }
  return i32(hash >> 33);
}
