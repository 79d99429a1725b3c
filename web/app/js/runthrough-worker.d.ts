// In the site, the engine's module lies beside the worker. Its types are written by the site's build.
export * from "../../../dist/runthrough-worker.js";
export { default } from "../../../dist/runthrough-worker.js";
