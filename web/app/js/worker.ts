// The Web Worker for all but the runs. Its module is fetched when it is first needed.
import init, { Playground } from "./runthrough-worker.js";
import { reply, serve } from "./serve.ts";

serve(init(), ({ method, args }) =>
  Playground.call(method, args, (done, total) => {
    reply({ kind: "progress", done, total });
  }),
);
