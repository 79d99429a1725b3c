//! The page's JavaScript side, which `web/app/js/bridge.ts` exports.

use js_sys::{Array, Promise};
use serde::Serialize;
use wasm_bindgen::prelude::*;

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
    pub fn reveal(this: &Editor, place: JsValue);
    #[wasm_bindgen(method, js_name = setSchemas)]
    pub fn set_schemas(this: &Editor, schemas: JsValue);
    #[wasm_bindgen(method, js_name = setVocabulary)]
    pub fn set_vocabulary(this: &Editor, vocabulary: JsValue);

    pub type EngineClient;
    #[wasm_bindgen(constructor)]
    pub fn new() -> EngineClient;
    #[wasm_bindgen(method)]
    pub fn call(this: &EngineClient, method: &str, args: Array, on_progress: JsValue) -> Promise;
    #[wasm_bindgen(method)]
    pub fn cancel(this: &EngineClient);
    #[wasm_bindgen(method)]
    pub fn close(this: &EngineClient);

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
    value.serialize(&serde_wasm_bindgen::Serializer::json_compatible()).expect("the page sends plain data")
}

/// The message of whatever JavaScript threw.
pub fn message_of(thrown: JsValue) -> String {
    let of_error = || thrown.dyn_ref::<js_sys::Error>().map(|error| error.message().into());
    thrown.as_string().or_else(of_error).unwrap_or_else(|| "an unknown error".to_owned())
}
