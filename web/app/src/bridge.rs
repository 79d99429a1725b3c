//! The page's JavaScript side, which `web/app/js/bridge.ts` exports.

use js_sys::{Array, Promise};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[wasm_bindgen(raw_module = "./bridge.js")]
extern "C" {
    #[derive(Clone)]
    pub type Editor;
    #[wasm_bindgen(constructor)]
    pub fn new(parent: &web_sys::Element, on_edit: &JsValue) -> Editor;
    #[wasm_bindgen(method)]
    pub fn reset(this: &Editor);
    #[wasm_bindgen(method)]
    pub fn show(this: &Editor, path: &str, text: &str);
    #[wasm_bindgen(method)]
    pub fn mark(this: &Editor, marks: JsValue);
    #[wasm_bindgen(method)]
    pub fn reveal(this: &Editor, place: JsValue, takes_focus: bool);
    #[wasm_bindgen(method, js_name = setSchemas)]
    pub fn set_schemas(this: &Editor, schemas: JsValue);
    #[wasm_bindgen(method, js_name = setVocabulary)]
    pub fn set_vocabulary(this: &Editor, vocabulary: JsValue, is_current: bool);

    pub type EngineClient;
    #[wasm_bindgen(constructor)]
    pub fn new(script: &str) -> EngineClient;
    #[wasm_bindgen(method)]
    pub fn call(this: &EngineClient, method: &str, args: Array, on_progress: JsValue) -> Promise;
    #[wasm_bindgen(method)]
    pub fn cancel(this: &EngineClient);
    #[wasm_bindgen(method)]
    pub fn close(this: &EngineClient);

    pub type Keeper;
    #[wasm_bindgen(constructor)]
    pub fn new(on_list: JsValue) -> Keeper;
    #[wasm_bindgen(method)]
    pub fn ready(this: &Keeper) -> Promise;
    #[wasm_bindgen(method)]
    pub fn read(this: &Keeper, id: &str) -> Promise;
    #[wasm_bindgen(method)]
    pub fn claim(this: &Keeper, id: &str);
    #[wasm_bindgen(method, js_name = setBaseline)]
    pub fn set_baseline(this: &Keeper, json: &str);
    #[wasm_bindgen(method, js_name = setHistory)]
    pub fn set_history(this: &Keeper, json: &str);
    #[wasm_bindgen(method)]
    pub fn save(this: &Keeper, about: &str) -> Promise;
    #[wasm_bindgen(method)]
    pub fn leave(this: &Keeper, about: &str) -> bool;
    #[wasm_bindgen(method)]
    pub fn discard(this: &Keeper) -> Promise;
    #[wasm_bindgen(js_name = newId)]
    pub fn new_id() -> String;

    #[wasm_bindgen(js_name = Disk)]
    pub type DiskClient;
    #[wasm_bindgen(constructor, js_class = Disk)]
    pub fn new() -> DiskClient;
    #[wasm_bindgen(method)]
    pub fn sync(this: &DiskClient, apply: JsValue) -> Promise;
    #[wasm_bindgen(method)]
    pub fn resolve(this: &DiskClient, path: &str) -> Option<String>;
    #[wasm_bindgen(method, js_name = noteMove)]
    pub fn note_move(this: &DiskClient, old: &str, new: &str);
    #[wasm_bindgen(method)]
    pub fn leave(this: &DiskClient) -> bool;
    #[wasm_bindgen(method)]
    pub fn run(this: &DiskClient, request: &str, on_update: JsValue) -> Promise;
    #[wasm_bindgen(method)]
    pub fn stop(this: &DiskClient);

    #[wasm_bindgen(js_name = isOnDisk)]
    pub fn is_on_disk() -> bool;

    #[wasm_bindgen(js_name = setFile)]
    pub fn set_file(path: &str, text: Option<&str>);
    #[wasm_bindgen(js_name = clearFiles)]
    pub fn clear_files();

    #[wasm_bindgen(js_name = fetchBytes)]
    pub fn fetch_bytes(url: &str, limit: usize) -> Promise;
    #[wasm_bindgen(js_name = listRuns)]
    pub fn list_runs(host: &web_sys::Element, listing: &str, search: &JsValue);
    #[wasm_bindgen(js_name = resetPlace)]
    pub fn reset_place(uses_address: bool);
    #[wasm_bindgen(js_name = placedRun)]
    pub fn placed_run() -> Option<String>;
    #[wasm_bindgen(js_name = listedRun)]
    pub fn listed_run() -> Option<String>;
    #[wasm_bindgen(js_name = placeRun)]
    pub fn place_run(anchor: &str);
    #[wasm_bindgen(js_name = pickFiles)]
    pub fn pick_files(folder: bool, accept: &str) -> Promise;
    #[wasm_bindgen(js_name = droppedFiles)]
    pub fn dropped_files(transfer: &web_sys::DataTransfer, is_wanted: JsValue, most: usize) -> Promise;
    pub fn download(name: &str, media_type: &str, bytes: &[u8]);
    #[wasm_bindgen(js_name = copyText)]
    pub fn copy_text(text: &str) -> Promise;
}

#[wasm_bindgen]
extern "C" {
    pub type PickedFile;
    #[wasm_bindgen(method, getter)]
    pub fn path(this: &PickedFile) -> String;
    #[wasm_bindgen(method, getter)]
    pub fn file(this: &PickedFile) -> web_sys::File;
}

/// Maps become plain objects.
pub fn to_js(value: &impl Serialize) -> JsValue {
    js_sys::JSON::parse(&json(value)).expect("it is JSON")
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the page sends plain data")
}

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_str(text).map_err(|error| format!("the answer is unreadable ({error}); reload the page"))
}

pub async fn settled(promise: Promise) -> Result<JsValue, String> {
    JsFuture::from(promise).await.map_err(message_of)
}

pub async fn text_of(promise: Promise) -> Result<String, String> {
    Ok(settled(promise).await?.as_string().unwrap_or_default())
}

pub fn taking_text(take: impl Fn(String) + 'static) -> JsValue {
    Closure::<dyn Fn(String)>::new(take).into_js_value()
}

/// The message of whatever JavaScript threw.
fn message_of(thrown: JsValue) -> String {
    let of_error = || thrown.dyn_ref::<js_sys::Error>().map(|error| error.message().into());
    thrown.as_string().or_else(of_error).unwrap_or_else(|| "an unknown error".to_owned())
}
