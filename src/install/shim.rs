//! The script that git runs: a marked block that calls this program.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use tg_base::text::quote;

use crate::error::{Error, Result};

const TEMPLATE: &str = include_str!("../../hooks/hook.sh");
const SHEBANG: &str = "#!/bin/sh\n";
const BEGIN: &str = "# >>> tracer-guard";
const END: &str = "# <<< tracer-guard";
/// A larger hook is some compiled program, and not ours.
const MAX_BYTES: u64 = 1 << 20;

/// `arguments` follow `tracer-guard hook`. The script never goes by its own file name, because
/// other tools rename it.
pub fn render(binary: &Path, arguments: &str) -> Result<String> {
    let binary = binary.to_str().filter(|path| !path.contains('\n')).ok_or_else(|| {
        Error::usage(format!("a hook cannot name the path {}", binary.display()))
            .hint("move tracer-guard to a folder with a plain name")
    })?;
    Ok(TEMPLATE.replace("\r\n", "\n").replace("@ARGUMENTS@", arguments).replace("@BINARY@", &quote(binary)))
}

/// A hook file's bytes; empty if there is none to read.
pub fn read(path: &Path) -> Vec<u8> {
    let small = path.metadata().is_ok_and(|meta| meta.is_file() && meta.len() <= MAX_BYTES);
    small.then(|| std::fs::read(path).ok()).flatten().unwrap_or_default()
}

/// What the user added to one of our scripts. `None` if it is not ours.
pub fn additions(script: &[u8]) -> Option<Vec<u8>> {
    without_block(script)?.strip_prefix(SHEBANG.as_bytes()).map(<[u8]>::to_vec)
}

pub fn is_ours(path: &Path) -> bool {
    additions(&read(path)).is_some()
}

/// A script with our block cut out. `None` if it holds none.
pub fn without_block(script: &[u8]) -> Option<Vec<u8>> {
    let (before, rest) = script.split_once_str(BEGIN)?;
    let (_, rest) = rest.split_once_str(END)?;
    Some([before, rest.split_once_str("\n").map_or(&[], |(_, after)| after)].concat())
}

/// Whether a script has no more than a `#!` line.
pub fn is_blank(script: &[u8]) -> bool {
    script.lines().skip(script.starts_with(b"#!").into()).all(|line| line.trim().is_empty())
}

/// The program that one of our scripts calls.
pub fn binary(script: &[u8]) -> Option<PathBuf> {
    let word = script.lines().find_map(|line| line.strip_prefix(b"tracer_guard="))?;
    shlex::split(word.to_str().ok()?)?.pop().map(PathBuf::from)
}
