// The Web Worker that runs the pack after each edit. It keeps the files and the runs between calls.
import init, { Runner, schemas } from "./runner.js";
import { serve } from "./serve.ts";

let runner: Runner | undefined;

serve(init(), ({ method, args: [request = "", changes = ""] }) =>
  method === "schemas" ? schemas() : (runner ??= new Runner()).update(request, changes),
);
