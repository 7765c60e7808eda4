//! Edits to a text, each of a range of its bytes.

use std::ops::Range;

use bstr::ByteSlice;

/// New bytes for a range of a file.
pub type Splice = (Range<usize>, Vec<u8>);

/// The text with the splices made. Their new bytes get its line endings.
pub fn spliced<'a>(source: &[u8], splices: impl IntoIterator<Item = &'a Splice>) -> Vec<u8> {
    let mut splices = Vec::from_iter(splices);
    splices.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut bytes, mut copied, is_crlf) = (Vec::new(), 0, source.contains_str("\r\n"));
    for (range, text) in splices {
        let text = text.replace("\r\n", "\n");
        bytes.extend(source.get(copied..range.start).unwrap_or_default());
        bytes.extend(if is_crlf { text.replace("\n", "\r\n") } else { text });
        copied = copied.max(range.end);
    }
    bytes.extend(source.get(copied..).unwrap_or_default());
    bytes
}
