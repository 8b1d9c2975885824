import { createReadStream } from 'node:fs';
import { text } from 'node:stream/consumers';
import * as z from 'zod';
import { savedFleetSchema, type SavedFleet } from '../api/fleet.js';
import { withCurrentFields } from '../api/older-reports.js';
import { POLICY_RESOURCE } from '../api/policy.js';
import { reportSchema, type Report } from '../api/report.js';
import { failWith, InputError, validate } from '../errors.js';
import { causeOf, STDIN_NAME } from '../manifests/files.js';
import { DURATION_PATTERN } from '../text/duration.js';
import { isObject, parseJson } from '../text/json.js';
import { parseYaml } from '../yaml/read.js';

const savedSchema = reportSchema.extend({
  schemaVersion: z.literal(1, 'must be 1; a later format needs a later apiaudit'),
  generatedAt: z.iso.datetime({ offset: true }),
  lookback: z.string().regex(DURATION_PATTERN).optional(),
});
const policySchema = z.object({ kind: z.literal(POLICY_RESOURCE.kind), status: z.unknown() });

/** Reads what `-o json` or `-o yaml` printed, or a policy that was saved with its status. `-` is standard input. */
export async function readSavedReport(path: string): Promise<Report> {
  const { name, value } = await readSaved(path);
  return withCurrentFields(
    validate(savedSchema, policySchema.safeParse(value).data?.status ?? value, `${name} is not a report`),
  );
}

export async function readSavedFleet(path: string): Promise<SavedFleet> {
  const { name, value } = await readSaved(path);
  return validate(savedFleetSchema, value, `${name} is not what fleet -o json prints`);
}

async function readSaved(path: string): Promise<{ name: string; value: object }> {
  const name = path === '-' ? STDIN_NAME : path;
  const content = await text(path === '-' ? process.stdin : createReadStream(path)).catch(failWith(name, causeOf));
  const value = content.trimStart().startsWith('{') ? parseJson(content) : parseYaml(content);
  if (!isObject(value)) throw new InputError(`${name} is not a report: save one with -o json`);
  return { name, value };
}
