export { type Results, type Run, run } from "./run.ts";
export { type Answer, serve, type Turn } from "./serve.ts";
