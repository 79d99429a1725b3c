//! Opens what a picker or a drop gave: a zip, a results file, a log, or the files of a pack.

use js_sys::{Array, Promise, Uint8Array};
use leptos::prelude::*;
use runthrough_files::{Bundle, Import, Imported, from_zip, limits};
use runthrough_views::count;
use wasm_bindgen::JsCast;

use crate::app::{App, NoticeExtra, Viewed};
use crate::bridge::{PickedFile, settled};
use crate::{address, open};

/// A browser gives no sign of one.
const LINKS: &str = "symbolic links, if the folder has any; a browser may pass over them unseen";

pub async fn open(app: App, picked: Promise) {
    let files = match files_of(picked).await {
        Ok(files) => files,
        Err(reason) => return app.complain(format!("Cannot open the files: {reason}.")),
    };
    let Some(first) = files.first().map(PickedFile::path) else { return };
    let name = first.split('/').next().unwrap_or_default();
    let is_lone = |endings: &[&str]| {
        files.len() == 1 && name == first && endings.iter().any(|ending| name.to_lowercase().ends_with(ending))
    };
    let opened = async {
        if is_lone(&[".json", ".jsonl"]) {
            return json_file(app, &files[0]).await;
        }
        let imported = if is_lone(&[".zip"]) {
            from_zip(open::stem(name), &read(&files[0], limits::PACK_BYTES).await?)?
        } else {
            folder(&files).await?
        };
        open::adopt(app, imported.into()).await;
        Ok(())
    };
    if let Err(reason) = opened.await {
        app.complain(format!("Cannot open {name}: {reason}."));
    }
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
        return log_file(app, &name, text).await;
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

async fn log_file(app: App, name: &str, text: &str) -> Result<(), String> {
    let project = app.workspace.project();
    let Some(imported) = app.jobs.import_log(&project, name, text).await.transpose()? else { return Ok(()) };
    let scenarios = imported.files.iter().filter(|(file, _)| file.starts_with("scenarios/")).count();
    if imported.is_new_pack && app.disk.is_some() {
        return Err("it does not play in this pack; `runthrough import` can draft a pack from it".to_owned());
    } else if imported.is_new_pack {
        let bundle =
            Bundle { name: open::stem(name).to_owned(), files: imported.files.into_iter().collect(), suite: None };
        open::adopt(app, bundle.into()).await;
    } else if app.workspace.bundle.read_untracked().files != project.files {
        return Err("the pack changed meanwhile; drop the log again".to_owned());
    } else {
        address::go_to("");
        open::start_afresh(app);
        app.add_files(imported.files);
    }
    let place = if imported.is_new_pack { "a pack drafted from the log" } else { "this pack" };
    let mut sentences = vec![format!("Imported {} into {place}", count(scenarios, "conversation"))];
    sentences.extend(imported.notes);
    app.tell(sentences.join(". ") + ".", NoticeExtra::None);
    Ok(())
}

async fn folder(files: &[PickedFile]) -> Result<Imported, String> {
    let paths: Vec<String> = files.iter().map(PickedFile::path).collect();
    let mut import = Import::new(paths.iter().map(String::as_str));
    let wanted: Vec<_> = paths.iter().zip(files).filter(|(path, _)| import.wants(path)).collect();
    limits::check_file_count(wanted.len())?;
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
