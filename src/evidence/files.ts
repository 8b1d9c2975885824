import type { Subject } from './subject.js';

/** A document in a file. */
export interface Manifest {
  readonly subject: Subject;
  readonly apiVersion: string;
}

export interface FileFacts {
  readonly manifests: Manifest[];
}
