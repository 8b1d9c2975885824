import { ensure, setDefaults, UNLIMITED, type Conversion } from '../conversion.js';

export const convertCronJob: Conversion = (cronJob, draft) => {
  if (draft.from !== 'batch/v2alpha1') return;
  // The alpha kept every Job. Later versions would delete all but the last few.
  setDefaults(ensure(cronJob, 'spec'), { successfulJobsHistoryLimit: UNLIMITED, failedJobsHistoryLimit: UNLIMITED });
};
