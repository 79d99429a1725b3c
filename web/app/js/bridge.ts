// All that the Rust page calls in JavaScript. `web/app/src/bridge.rs` declares the same.
export { newId } from "./database.ts";
export { Disk, isOnDisk } from "./disk.ts";
export { Editor } from "./editor.ts";
export { EngineClient } from "./engine-client.ts";
export { fetchBytes } from "./fetch.ts";

export { Keeper } from "./keeper.ts";
export { clearFiles, setFile } from "./open-files.ts";
export { listedRun, listRuns, placedRun, placeRun, resetPlace } from "./runs.ts";
export { copyText, download, droppedFiles, pickFiles } from "./transfer.ts";
