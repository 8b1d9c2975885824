import { PROTOBUF_KINDS, SECRET } from './kinds.js';
import { decoderOf, type Message } from './message.js';
import { LIST_META, STATUS } from './meta.js';

// Kubernetes sends four magic bytes, and then a `runtime.Unknown` that names the kind of the message in it.

export const PROTOBUF = 'application/vnd.kubernetes.protobuf';
export const PROTOBUF_OR_JSON = `${PROTOBUF},application/json`;

const MAGIC = Buffer.from('k8s\0');
const decodeEnvelope = decoderOf({
  typeMeta: [1, { apiVersion: [1, 'string'], kind: [2, 'string'] }, 'inline'],
  raw: [2, 'bytes'],
});

const listOf = (item: Message): Message => ({ metadata: [1, LIST_META], items: [2, item, 'repeated'] });
const DECODERS = new Map([
  ['v1 Status', decoderOf(STATUS)],
  ['v1 Secret', decoderOf(SECRET)],
  ...[...PROTOBUF_KINDS].map(([kind, item]) => [`${kind}List`, decoderOf(listOf(item))] as const),
]);

export function isProtobuf(body: Buffer): boolean {
  return body.subarray(0, MAGIC.length).equals(MAGIC);
}

/** Undefined if it is malformed, or of a kind that we never ask for. */
export function parseProtobuf(body: Buffer): unknown {
  try {
    const { apiVersion, kind, raw } = decodeEnvelope(body.subarray(MAGIC.length));
    return raw instanceof Uint8Array ? DECODERS.get(`${String(apiVersion)} ${String(kind)}`)?.(raw) : undefined;
  } catch {
    return undefined;
  }
}
