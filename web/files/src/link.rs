//! A pack in a URL's fragment: `#pack=1.` and the bundle's JSON, zlib-compressed, in URL-safe base64.

use std::io::{Read, Write};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;

use crate::{Bundle, limits};

pub const LINK_PREFIX: &str = "#pack=";
const VERSION: &str = "1";
const DAMAGED: &str = "it is cut short or damaged; check that the whole link was copied";

pub fn to_fragment(bundle: &Bundle) -> Result<String, String> {
    let json = bundle.to_json();
    limits::check_size("the pack", json.len(), limits::PACK_BYTES)?;
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::best());
    let packed = encoder.write_all(json.as_bytes()).and_then(|()| encoder.finish()).expect("memory takes any write");
    let fragment = format!("{LINK_PREFIX}{VERSION}.{}", URL_SAFE_NO_PAD.encode(packed));
    check_length(&fragment).map_err(|error| format!("{error}; download the pack as a zip instead"))?;
    Ok(fragment)
}

pub fn from_fragment(fragment: &str) -> Result<Bundle, String> {
    check_length(fragment)?;
    let (version, data) = fragment.strip_prefix(LINK_PREFIX).and_then(|rest| rest.split_once('.')).ok_or(DAMAGED)?;
    if version != VERSION {
        let version: u32 = version.parse().map_err(|_| DAMAGED)?;
        return Err(format!("it has format {version}, and this playground reads format {VERSION}"));
    }
    let packed = URL_SAFE_NO_PAD.decode(data).map_err(|_| DAMAGED)?;
    let mut json = Vec::new();
    let mut unpacked = ZlibDecoder::new(packed.as_slice()).take(limits::PACK_BYTES as u64 + 1);
    unpacked.read_to_end(&mut json).map_err(|_| DAMAGED)?;
    Bundle::from_json(&json)
}

fn check_length(fragment: &str) -> Result<(), String> {
    if fragment.len() > limits::LINK_CHARS {
        return Err(format!("the link is over the limit of {} characters", limits::LINK_CHARS));
    }
    Ok(())
}
