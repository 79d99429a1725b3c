//! Share links, zips and saved work: what is written comes back, and what is wrong is refused by name.

use std::io::Write;

use base64::Engine;
use runthrough_files::{Bundle, Imported, from_fragment, from_zip, limits, path, to_fragment, to_zip};

fn bundle(files: &[(&str, &str)]) -> Bundle {
    Bundle {
        name: "desk".into(),
        suite: None,
        files: files.iter().map(|(file, text)| (file.to_string(), text.to_string())).collect(),
    }
}

fn awkward() -> Bundle {
    bundle(&[("pack.yaml", "\u{feff}name: café\r\n"), ("scenarios/返品 1.yaml", "user: </script>\n"), ("empty.md", "")])
}

#[test]
fn a_pack_survives_a_link_a_zip_and_a_save() {
    let pack = awkward();
    assert_eq!(from_fragment(&to_fragment(&pack).unwrap()).unwrap(), pack);
    assert_eq!(from_zip("other", &to_zip(&pack, "desk").unwrap()).unwrap().bundle, pack);
    assert_eq!(Bundle::from_json(pack.to_json().as_bytes()).unwrap(), pack);
}

/// The samples are never regenerated: every release must open them.
#[test]
fn a_link_and_saved_work_of_format_1_still_open() {
    let linked = from_fragment(include_str!("share-link-1.txt").trim()).unwrap();
    assert_eq!(linked.name, "doorbell");
    assert!(linked.files["scenarios/ring.yaml"].contains("state_is: answered"));
    assert_eq!(Bundle::from_json(include_bytes!("saved-work-1.json")).unwrap(), linked);
}

#[test]
fn a_link_cut_anywhere_is_refused() {
    let link = to_fragment(&awkward()).unwrap();
    for end in 0..link.len() {
        assert!(from_fragment(&link[..end]).unwrap_err().contains("cut short"), "cut at {end}");
    }
}

#[test]
fn a_later_format_is_named() {
    assert!(from_fragment("#pack=2.AAAA").unwrap_err().contains("format 2"));
    assert!(Bundle::from_json(br#"{"format": 3}"#).unwrap_err().contains("format 3"));
}

#[test]
fn what_unpacks_past_the_limit_is_refused() {
    let spaces = " ".repeat(limits::PACK_BYTES + 1);
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(spaces.as_bytes()).unwrap();
    let data = base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(encoder.finish().unwrap());
    assert!(from_fragment(&format!("#pack=1.{data}")).unwrap_err().contains("limit of 32 MiB"));

    let half = &spaces[..limits::PACK_BYTES / 2 + 1];
    let zip = to_zip(&bundle(&[("a.md", half), ("b.md", half)]), "desk").unwrap();
    assert!(from_zip("desk", &zip).unwrap_err().contains("limit of 32 MiB"));
}

#[test]
fn a_path_that_leaves_the_pack_is_refused() {
    for file in ["../x.yaml", "a/../../x.yaml", "/etc/x", "C:/x", "a\\b", "a//b", ""] {
        let json = bundle(&[(file, "")]).to_json();
        assert!(Bundle::from_json(json.as_bytes()).unwrap_err().contains("not a path inside"), "{file}");
    }
    let zip = to_zip(&bundle(&[("../../x.yaml", "")]), "desk").unwrap();
    assert!(from_zip("desk", &zip).unwrap_err().contains("not a path inside"));
}

#[test]
fn a_zip_and_json_leave_out_the_same_and_say_what() {
    let kept = ["a/out/pack.yaml", "a/scenarios/target/b.yaml", "pack.yaml", "scenarios/out/results.yaml"];
    let others = [".env", ".git/config", "a/target/debug/x", "out/results.json"];
    let all = bundle(&Vec::from_iter(kept.iter().chain(&others).map(|file| (*file, "x"))));
    for opened in [from_zip("other", &to_zip(&all, "target").unwrap()).unwrap(), Imported::of_bundle(all)] {
        assert_eq!(Vec::from_iter(opened.bundle.files.keys()), kept);
        assert_eq!(opened.left_out, [".env", ".git", "a/target", "out/results.json"]);
    }
}

#[test]
fn a_link_in_a_zip_is_followed_or_named() {
    let (mut zip, options) =
        (zip::ZipWriter::new(std::io::Cursor::new(Vec::new())), zip::write::SimpleFileOptions::default());
    zip.start_file("desk/common/a.yaml", options).unwrap();
    zip.write_all(b"turns: []").unwrap();
    for (link, target) in [("one.yaml", "../common/a.yaml"), ("all", "../common"), ("far.yaml", "../../common/a.yaml")]
    {
        zip.add_symlink(format!("desk/scenarios/{link}"), target, options).unwrap();
    }
    let opened = from_zip("desk", zip.finish().unwrap().get_ref()).unwrap();
    assert_eq!(
        Vec::from_iter(opened.bundle.files.keys()),
        ["common/a.yaml", "scenarios/all/a.yaml", "scenarios/one.yaml"]
    );
    assert_eq!(opened.bundle.files["scenarios/one.yaml"], "turns: []");
    assert_eq!(opened.left_out, ["scenarios/far.yaml (a link to ../../common/a.yaml, which is not among the files)"]);
}

#[test]
fn a_video_a_huge_file_or_another_encoding_keeps_no_pack_from_opening() {
    let (mut zip, options) =
        (zip::ZipWriter::new(std::io::Cursor::new(Vec::new())), zip::write::SimpleFileOptions::default());
    let options = options.compression_level(Some(1));
    let files = [
        ("pack.yaml", b"name: a".to_vec()),
        ("scenarios/a.yaml", b"caf\xe9".to_vec()),
        ("demo.mp4", vec![0; limits::PACK_BYTES]),
        ("dump.json", vec![b' '; limits::PACK_BYTES + 1]),
    ];
    for (file, content) in files {
        zip.start_file(file, options).unwrap();
        zip.write_all(&content).unwrap();
    }
    let opened = from_zip("desk", zip.finish().unwrap().get_ref()).unwrap();
    assert_eq!(opened.bundle, bundle(&[("pack.yaml", "name: a"), ("scenarios/a.yaml", "café")]));
    let encoding = "the encoding of scenarios/a.yaml (it is not UTF-8, and was read as Latin-1)";
    assert_eq!(opened.left_out, ["demo.mp4 (not text)", "dump.json (too large)", encoding]);
}

#[test]
fn a_name_in_utf8_is_read_as_that_without_its_flag() {
    let mut zip = to_zip(&bundle(&[("cafXX.yaml", "")]), "desk").unwrap();
    while let Some(at) = zip.windows(2).position(|pair| pair == b"XX") {
        zip[at..at + 2].copy_from_slice("é".as_bytes());
    }
    assert_eq!(from_zip("desk", &zip).unwrap().bundle, bundle(&[("café.yaml", "")]));
}

#[test]
fn a_new_file_takes_no_other_file_or_folder() {
    let pack = bundle(&[("pack.yaml", ""), ("scenarios/a.yaml", "")]);
    for taken in ["pack.yaml", "pack.yaml/a", "scenarios"] {
        assert!(pack.check_free(taken).unwrap_err().contains("already exists"), "{taken}");
    }
    assert_eq!(pack.check_free("scenarios/a.yml"), Ok(()));
}

#[test]
fn a_suites_file_is_found_from_its_folder() {
    assert_eq!(path::beside("pack.yaml", "a.yaml"), "a.yaml");
    assert_eq!(path::beside("one/two/config.arena.yaml", "../shared/a.yaml"), "one/shared/a.yaml");
}
