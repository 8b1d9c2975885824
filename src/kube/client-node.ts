// The only import of the library, so that the build can slim it down: see scripts/slim-client-node.js.
export { KubeConfig } from '@kubernetes/client-node';
