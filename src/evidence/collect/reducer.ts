import * as z from 'zod';
import { describeObject } from '../../api/finding.js';
import { validate } from '../../errors.js';
import type { Facts } from '../evidence.js';
import type { PodGroup } from '../objects.js';
import type { Subject } from '../subject.js';
import type { IsOutdated } from '../outdated-versions.js';
import type { Metadata } from './schema.js';

/** What a reducer is given beside the object: its parsed metadata, and the facts to add to. */
export interface Intake {
  readonly apiVersion: string;
  readonly subject: Subject;
  readonly metadata: Metadata;
  readonly facts: Facts;
  readonly isOutdated: IsOutdated;
  readonly podGroups: Map<string, PodGroup>;
}

/** Adds to the facts what rules need from one kind of object. */
export type Reducer = (object: unknown, intake: Intake) => void;

/** A kind, as `Kind.group`, and one of its reducers. */
export type KindReducer = readonly [kind: string, reduce: Reducer];

export function reducer<Schema extends z.ZodType>(
  schema: Schema,
  reduce: (object: z.output<Schema>, intake: Intake, whole: unknown) => void,
): Reducer {
  // Compiling makes validation several times faster, but is wasted on a kind that never turns up.
  let compiled: Schema | undefined;
  return (object, intake) =>
    reduce(validate((compiled ??= z.compile(schema)), object, describeObject(intake.subject)), intake, object);
}
