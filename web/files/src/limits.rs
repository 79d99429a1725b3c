//! How much the playground opens. `docs/playground.md` states these for users.

const MIB: usize = 1 << 20;

/// Bytes in all of a pack's files once unpacked, and in the zip that holds them.
pub const PACK_BYTES: usize = 32 * MIB;
pub const PACK_FILES: usize = 20_000;
/// Characters in a share link's fragment; Chromium opens no URL over 2 MiB.
pub const LINK_CHARS: usize = 2_000_000;
/// Bytes in a results file.
pub const RESULTS_BYTES: usize = 128 * MIB;

/// Refuses `bytes` over `limit`.
pub fn check_size(what: &str, bytes: usize, limit: usize) -> Result<(), String> {
    if bytes > limit { Err(format!("{what} is over the limit of {} MiB", limit / MIB)) } else { Ok(()) }
}

pub fn check_file_count(files: usize) -> Result<(), String> {
    if files > PACK_FILES { Err(format!("it has more than the limit of {PACK_FILES} files")) } else { Ok(()) }
}
