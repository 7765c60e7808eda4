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

/// Whether `script` starts with our script.
pub fn is_intact(script: &[u8], binary: &Path, arguments: &str) -> bool {
    render(binary, arguments).is_ok_and(|ours| script.starts_with(ours.as_bytes()))
}

/// A hook file's bytes; empty if there is none to read.
pub fn read(path: &Path) -> Vec<u8> {
    let small = path.metadata().is_ok_and(|meta| meta.is_file() && meta.len() <= MAX_BYTES);
    small.then(|| std::fs::read(path).ok()).flatten().unwrap_or_default()
}

/// What the user added to one of our scripts. `None` if it is not ours.
pub fn additions(script: &[u8]) -> Option<Vec<u8>> {
    // No shell runs a script that an editor has saved with CRLF.
    let script = if script.starts_with(b"#!/bin/sh\r\n") { &script.replace("\r\n", "\n") } else { script };
    without_block(script)?.strip_prefix(SHEBANG.as_bytes()).map(<[u8]>::to_vec)
}

pub fn is_ours(path: &Path) -> bool {
    additions(&read(path)).is_some()
}

/// A script with our own lines cut out. `None` if it holds no block of ours.
pub fn without_block(script: &[u8]) -> Option<Vec<u8>> {
    let (before, rest) = script.split_once_str(BEGIN)?;
    let (inside, rest) = rest.split_once_str(END)?;
    let after_line = |text| -> &[u8] { <[u8]>::split_once_str(text, "\n").map_or(&[], |(_, after)| after) };
    Some([before, &added_inside(after_line(inside)), after_line(rest)].concat())
}

/// The lines of a block that we did not write. Where some of ours are gone too, they may be half a command, and so
/// are returned as comments.
fn added_inside(block: &[u8]) -> Vec<u8> {
    let mut ours = TEMPLATE.lines().skip(2).take_while(|line| !line.starts_with(END)).peekable();
    let (mut added, mut foreign) = (Vec::new(), Vec::new());
    for line in block.lines_with_terminator() {
        if ours.next_if(|next| is_rendering_of(line, next)).is_none() {
            added.extend(line);
        }
        if !TEMPLATE.lines().any(|ours| is_rendering_of(line, ours)) {
            foreign.extend([b"# ", line].concat());
        }
    }
    if ours.peek().is_none() { added } else { foreign }
}

/// Whether `line` is the template's, with whatever stands in for its placeholder.
fn is_rendering_of(line: &[u8], template: &str) -> bool {
    let line = line.trim_end();
    match ["@BINARY@", "@ARGUMENTS@"].iter().find_map(|placeholder| template.split_once(placeholder)) {
        Some((start, end)) => line.starts_with(start.as_bytes()) && line.ends_with(end.as_bytes()),
        None => line == template.as_bytes(),
    }
}

/// Whether someone has written inside our block.
pub fn has_lines_inside(script: &[u8]) -> bool {
    let inside = script.split_once_str(BEGIN).and_then(|(_, rest)| rest.split_once_str("\n")?.1.split_once_str(END));
    inside.is_some_and(|(inside, _)| !added_inside(inside).is_empty())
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
