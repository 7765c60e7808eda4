//! Git and editors convert line endings without being asked. A text that was only converted is the same text.

use bstr::ByteSlice;

/// Git converts no file with a NUL byte, where every byte may be data.
pub fn is_text(bytes: &[u8]) -> bool {
    !bytes.contains(&0)
}

pub fn to_lf(text: &[u8]) -> Vec<u8> {
    text.replace("\r\n", "\n")
}

pub fn to_crlf(text: &[u8]) -> Vec<u8> {
    to_lf(text).replace("\n", "\r\n")
}

/// The patch as git writes it for files with CRLF: only the files' own lines end so.
pub fn patch_for_crlf(patch: &[u8]) -> Vec<u8> {
    let (patch, mut converted, mut is_in_hunk) = (to_lf(patch), Vec::new(), false);
    let mut lines = patch.lines_with_terminator().peekable();
    while let Some(line) = lines.next() {
        is_in_hunk = (is_in_hunk || line.starts_with(b"@@")) && !line.starts_with(b"diff ");
        // A line that starts with a backslash says that the one before it has no ending.
        let has_ending = lines.peek().is_none_or(|next| !next.starts_with(b"\\"));
        let is_the_files = is_in_hunk && has_ending && matches!(line.first(), Some(b' ' | b'+' | b'-' | b'\n'));
        converted.extend(match line {
            b"\n" if is_the_files => b" \r\n".to_vec(),
            _ if is_the_files => to_crlf(line),
            _ => line.to_vec(),
        });
    }
    converted
}
