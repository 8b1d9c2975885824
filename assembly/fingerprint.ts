// A fingerprint is a hash by which text is looked up without being decoded. It is never negative.

export const BLANK = 0;
/** In place of a fingerprint or an offset: only parsing can tell. */
export const UNCLEAR = -1;

export function withByte(fingerprint: i32, byte: u8): i32 {
  return (fingerprint * 131 + byte) & i32.MAX_VALUE;
}

export function withRange(fingerprint: i32, start: usize, end: usize): i32 {
  for (let at = start; at < end; at++) fingerprint = withByte(fingerprint, load<u8>(at));
  return fingerprint;
}
