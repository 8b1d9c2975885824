import winston from 'winston';
import { printable } from '../text/escape.js';

/** Messages are fixed phrases, and whatever varies goes in fields. Pass an error as its message: winston drops the object. */
export interface Log {
  info(message: string, fields?: object): void;
  warn(message: string, fields?: object): void;
}

export function createLog(): Log {
  const { combine, timestamp, printf } = winston.format;
  return winston.createLogger({
    format: combine(
      timestamp(),
      printf(({ timestamp: time, level, message, ...fields }) =>
        printable(JSON.stringify({ time, level, message, ...fields })),
      ),
    ),
    // eslint-disable-next-line @typescript-eslint/no-unsafe-class-instance-assignment -- winston types this class as an interface
    transports: new winston.transports.Console({ stderrLevels: ['info', 'warn'] }),
  });
}
