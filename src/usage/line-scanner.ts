import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { InputError } from '../errors.js';

/** A hash by which text is looked up without being decoded. Different texts may share one. */
export type Fingerprint = number;

/** In place of a fingerprint or an offset: only parsing can tell. */
export const UNCLEAR = -1;

/** What `assembly/line-scanner.ts` exports. */
interface Exports {
  readonly memory: { readonly buffer: ArrayBuffer };
  readonly reserve: (length: number) => number;
  readonly withByte: (fingerprint: Fingerprint, byte: number) => Fingerprint;
  /** Returns the offset of the next line, if this one is a whole event with no annotation of interest. */
  readonly readLine: (offset: number) => number;
  /** Of `group/version/resource` in the line last read. */
  readonly apiOfLine: () => Fingerprint;
  readonly userOfLine: () => Fingerprint;
}

export type LineScanner = Pick<Exports, 'readLine' | 'apiOfLine' | 'userOfLine'>;

// TypeScript declares this only for browsers.
declare const WebAssembly: {
  Module: new (code: Buffer) => object;
  Instance: new (module: object) => { exports: Exports };
};

let instance: Exports | undefined;
let loaded: Buffer | undefined;

/** The one scanner, turned to these bytes. They are copied unless the last call was for the same Buffer. */
export function scannerOf(bytes: Buffer): LineScanner {
  const scanner = (instance ??= instantiate());
  if (bytes !== loaded) {
    const address = scanner.reserve(bytes.length);
    new Uint8Array(scanner.memory.buffer).set(bytes, address);
    loaded = bytes;
  }
  return scanner;
}

export function fingerprintOf(text: string): Fingerprint {
  return Buffer.from(text).reduce((instance ??= instantiate()).withByte, 0);
}

function instantiate(): Exports {
  const code = readFileSync(createRequire(import.meta.url).resolve('#line-scanner.wasm'));
  try {
    return new WebAssembly.Instance(new WebAssembly.Module(code)).exports;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw new InputError(
      'cannot read audit logs with so little address space: lift `ulimit -v`, or set NODE_OPTIONS=--disable-wasm-trap-handler',
    );
  }
}
