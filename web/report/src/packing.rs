//! How a saved page carries its runs. A browser builds none of them until it is opened.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::ZlibEncoder;

/// This much stands as it is, and reads with scripts off. The rest is compressed.
const PLAIN_BYTES: usize = 4 << 20;
/// Opening a run unpacks about this much.
const BUNDLE_BYTES: usize = 1 << 20;
/// Between the runs of a bundle. In users' text `<` is escaped, so it stands nowhere else.
const SEPARATOR: &str = "<!---->";

pub struct Packer<'a> {
    out: &'a mut dyn Write,
    plain_bytes: usize,
    anchors: Vec<String>,
    bundle: String,
}

impl<'a> Packer<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self { out, plain_bytes: 0, anchors: Vec::new(), bundle: String::new() }
    }

    pub fn add(&mut self, anchor: String, markup: &str) -> io::Result<()> {
        if self.plain_bytes < PLAIN_BYTES {
            self.plain_bytes += markup.len();
            // With scripts on, a browser passes over its content as plain text.
            return writeln!(self.out, r#"<noscript data-runs="{anchor}">{markup}</noscript>"#);
        }
        self.anchors.push(anchor);
        self.bundle.extend([markup, SEPARATOR]);
        if self.bundle.len() < BUNDLE_BYTES { Ok(()) } else { self.write_bundle() }
    }

    fn write_bundle(&mut self) -> io::Result<()> {
        let mut packed = ZlibEncoder::new(Vec::new(), Compression::new(2));
        packed.write_all(std::mem::take(&mut self.bundle).as_bytes())?;
        let (anchors, text) = (std::mem::take(&mut self.anchors).join(" "), BASE64_STANDARD.encode(packed.finish()?));
        writeln!(self.out, r#"<script type="application/zlib" data-runs="{anchors}">{text}</script>"#)
    }

    pub fn finish(mut self) -> io::Result<()> {
        if !self.anchors.is_empty() {
            self.write_bundle()?;
        }
        if self.plain_bytes >= PLAIN_BYTES {
            writeln!(self.out, r#"<noscript><p class="note">Any further runs need scripts.</p></noscript>"#)?;
        }
        Ok(())
    }
}
