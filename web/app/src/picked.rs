//! Opens what a picker or a drop gave: a zip, a results file, logs, or the files of a pack.

use js_sys::{Array, Promise, Uint8Array};

use runthrough_files::{Bundle, Import, Imported, from_zip, limits};

use wasm_bindgen::JsCast;

use crate::app::{App, Viewed};
use crate::bridge::{PickedFile, settled};
use crate::{address, logs, open};

/// A browser gives no sign of one.
const LINKS: &str = "symbolic links, if the folder has any; a browser may pass over them unseen";

pub async fn open(app: App, picked: Promise) {
    let files = match files_of(picked).await {
        Ok(files) => files,
        Err(reason) => return app.complain(format!("Cannot open the files: {reason}.")),
    };
    let Some(first) = files.first().map(PickedFile::path) else { return };
    let name = first.split('/').next().unwrap_or_default();
    let opened = async {
        let imported = match &files[..] {
            [only] if name == first && has_ending(name, &[".zip"]) => {
                from_zip(open::stem(name), &read(only, limits::PACK_BYTES).await?)?
            }
            [only] if name == first && has_ending(name, &[".json"]) => return json_file(app, only).await,
            _ if are_logs(&files).await => {
                logs::import(app, &files).await;
                return Ok(());
            }
            _ => folder(&files).await?,
        };
        open::adopt(app, imported.into()).await;
        Ok(())
    };
    if let Err(reason) = opened.await {
        app.complain(format!("Cannot open {name}: {reason}."));
    }
}

fn has_ending(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| name.to_lowercase().ends_with(ending))
}

/// Loose files, of which none is a suite's main file.
async fn are_logs(files: &[PickedFile]) -> bool {
    for file in files {
        let name = file.path();
        let is_main = has_ending(&name, &[".yaml", ".yml"])
            && (open::stem(&name) == "pack" || String::from_utf8_lossy(&sample(file).await).contains("kind: Arena"));
        if is_main || name.contains('/') || !has_ending(&name, &[".json", ".jsonl", ".ndjson", ".yaml", ".yml"]) {
            return false;
        }
    }
    true
}

/// Its first bytes. If they cannot be read, reading all of it says why.
async fn sample(file: &PickedFile) -> Vec<u8> {
    let Ok(start) = file.file().slice_with_i32_and_i32(0, Import::SAMPLE_BYTES as i32) else { return Vec::new() };
    settled(start.array_buffer()).await.map(|bytes| Uint8Array::new(&bytes).to_vec()).unwrap_or_default()
}

pub async fn files_of(picked: Promise) -> Result<Vec<PickedFile>, String> {
    let files: Array = settled(picked).await?.unchecked_into();
    Ok(files.iter().map(JsCast::unchecked_into).collect())
}

pub async fn read(file: &PickedFile, limit: usize) -> Result<Vec<u8>, String> {
    limits::check_size("the file", file.file().size() as usize, limit)?;
    Ok(Uint8Array::new(&settled(file.file().array_buffer()).await?).to_vec())
}

async fn json_file(app: App, file: &PickedFile) -> Result<(), String> {
    let (name, bytes) = (file.path(), read(file, limits::RESULTS_BYTES).await?);
    if let Ok(bundle) = Bundle::from_json(&bytes) {
        open::adopt(app, Imported::of_bundle(bundle).into()).await;
        return Ok(());
    }
    let text = str::from_utf8(&bytes).map_err(|_| "it is not UTF-8 text")?;
    if !has_format(text) {
        logs::import(app, std::slice::from_ref(file)).await;
        return Ok(());
    }
    let scene = open::scene_of(&bytes)?;
    open::show_results(app, Viewed { query: address::go_to_file(app, &name), name, scene });
    Ok(())
}

/// Whether it begins as Runthrough's own files do, even if it is damaged further on.
fn has_format(text: &str) -> bool {
    text.chars().take(40).collect::<String>().contains("\"format\"")
        || serde_json::from_str::<serde_json::Value>(text).is_ok_and(|file| file["format"].is_number())
}

async fn folder(files: &[PickedFile]) -> Result<Imported, String> {
    let paths: Vec<String> = files.iter().map(PickedFile::path).collect();
    let mut import = Import::new(paths.iter().map(String::as_str));
    let named: Vec<_> = paths.iter().zip(files).filter(|(path, _)| import.wants(path)).collect();
    limits::check_file_count(named.len())?;
    let mut wanted = Vec::new();
    for (path, file) in named {
        let bytes = file.file().size() as u64;
        // A small one is judged when it is added.
        if bytes <= Import::SAMPLE_BYTES as u64 || import.wants_content(path, bytes, &sample(file).await) {
            wanted.push((path, file));
        }
    }
    let bytes: f64 = wanted.iter().map(|(_, file)| file.file().size()).sum();
    limits::check_size("its content", bytes as usize, limits::PACK_BYTES)?;
    for (path, file) in wanted {
        import.add(path, read(file, limits::PACK_BYTES).await?)?;
    }
    let mut imported = import.finish("pack")?;
    if paths.iter().any(|path| path.contains('/')) {
        imported.left_out.push(LINKS.to_owned());
    }
    Ok(imported)
}
