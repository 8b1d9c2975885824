// `npm run bench` runs all of them; `npm run bench -- scan usage` only those.
import { availableParallelism, cpus } from 'node:os';
import { benchCheck } from './check.js';
import { benchFleet } from './fleet.js';
import { benchGate } from './gate.js';
import { benchMemory } from './memory.js';
import { benchOperator } from './operator.js';
import { benchPods } from './pods.js';
import { benchReceiver } from './receiver.js';
import { benchRehearse } from './rehearse.js';
import { benchScan } from './scan.js';
import { benchSockets } from './sockets.js';
import { benchGrowth, benchTenants } from './tenants.js';
import { benchUsage } from './usage.js';
import { benchWrites } from './writes.js';

const BENCHMARKS = new Map([
  ['scan', benchScan],
  ['usage', benchUsage],
  ['receiver', benchReceiver],
  ['operator', benchOperator],
  ['gate', benchGate],
  ['check', benchCheck],
  ['fleet', benchFleet],
  ['memory', benchMemory],
  ['writes', benchWrites],
  ['rehearse', benchRehearse],
  ['pods', benchPods],
  ['tenants', benchTenants],
  ['growth', benchGrowth],
  ['sockets', benchSockets],
]);

const chosen = process.argv.length > 2 ? process.argv.slice(2) : [...BENCHMARKS.keys()];
console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0].model}`);
for (const name of chosen) {
  const benchmark = BENCHMARKS.get(name);
  if (!benchmark) throw new Error(`no benchmark "${name}": choose from ${[...BENCHMARKS.keys()].join(', ')}`);
  await benchmark();
}
