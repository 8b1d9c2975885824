import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import type { ControlPlane } from './control-plane.js';

/** The API server's own certificate is valid for 127.0.0.1, so other loopback servers can borrow it. */
export function loopbackCertificate(plane: ControlPlane) {
  return { cert: readFileSync(plane.caFile), key: readFileSync(join(plane.folder, 'apiserver.key')) };
}

/** An admission webhook that allows everything. Under `/legacy` it answers as one written for v1beta1 does. */
export async function startWebhook(plane: ControlPlane) {
  const seen = new Set<string>();
  const tls = loopbackCertificate(plane);
  const server = createServer(tls, async (request, response) => {
    const review = (await json(request)) as { apiVersion: string; request: { uid: string; name: string } };
    const path = request.url?.slice(1).split('?')[0];
    seen.add(`${path} ${review.request.name}`);
    const answer =
      path === 'legacy'
        ? { response: { allowed: true } }
        : {
            apiVersion: review.apiVersion,
            kind: 'AdmissionReview',
            response: { uid: review.request.uid, allowed: true },
          };
    response.setHeader('content-type', 'application/json').end(JSON.stringify(answer));
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const { port } = server.address() as AddressInfo;
  return {
    clientConfig: (path: string) => ({
      url: `https://127.0.0.1:${port}/${path}`,
      caBundle: tls.cert.toString('base64'),
    }),
    saw: (path: string, objectName: string) => seen.has(`${path} ${objectName}`),
  };
}

export type LoopbackWebhook = Awaited<ReturnType<typeof startWebhook>>;
