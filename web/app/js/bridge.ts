// All that the Rust page calls in JavaScript. `web/app/src/bridge.rs` declares the same.

export { Editor } from "./editor.ts";
export { EngineClient } from "./engine-client.ts";
export { copyText, download, droppedFiles, pickFiles } from "./transfer.ts";
