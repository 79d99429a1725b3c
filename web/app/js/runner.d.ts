// In the site, this module lies beside its worker. Its types are written by the site's build.
export * from "../../../dist/runner.js";
export { default } from "../../../dist/runner.js";
