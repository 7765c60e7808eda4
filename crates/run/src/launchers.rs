//! The scripts in a Python environment name it by its full path. Left so, a copy's `pip` would work on the original.

use std::path::Path;

use bstr::ByteSlice;
use tg_base::files::Real;
use tg_base::text::quote;
use tg_base::{Result, files};

/// A larger file is a program, and no script.
const MAX_BYTES: u64 = 64 << 10;

/// If `original` is such a script, makes its `copy` name the copy of the folder, which the pair gives.
pub fn redirect(original: &Path, copy: &Path, (from, to): (&Path, &Path)) -> Result<()> {
    let environment = original.parent().filter(|dir| dir.ends_with("bin")).and_then(Path::parent);
    let Some(environment) = environment.filter(|dir| dir.join("pyvenv.cfg").exists()) else { return Ok(()) };
    let Ok(inside) = environment.strip_prefix(from) else { return Ok(()) };
    let is_script = copy.metadata().is_ok_and(|meta| meta.len() <= MAX_BYTES);
    let bytes = if is_script { files::read(copy)?.unwrap_or_default() } else { Vec::new() };
    let Some(text) = bytes.to_str().ok() else { return Ok(()) };
    let place = to.join(inside).components().as_path().to_string_lossy().into_owned();
    let is_original = |path: &str| Path::new(path).real().is_ok_and(|real| real == environment);
    let moved: String = text.split_inclusive('\n').map(|line| moved(line, &place, is_original)).collect();
    if moved == text { Ok(()) } else { files::write(copy, moved.as_bytes()) }
}

/// The path may have been spelled through a link, so each stretch from a `/` to the end of a name is tried.
fn moved(line: &str, place: &str, is_original: impl Fn(&str) -> bool) -> String {
    let ends = || line.match_indices(['/', '"', '\'', ')', '\n']).map(|(at, _)| at);
    let mut spans = line
        .match_indices('/')
        .flat_map(|(start, _)| ends().filter(move |end| *end > start).map(move |end| start..end));
    let Some(span) = spans.find(|span| is_original(&line[span.clone()])) else { return line.to_owned() };
    match (&line[..span.start], &line[span.end..]) {
        // A `#!` line cannot quote. These lines are a command to `sh`, and a string to Python.
        ("#!", rest) if place.contains(' ') => {
            format!("#!/bin/sh\n\"\"\":\"\nexec {}{} \"$0\" \"$@\"\n\"\"\"\n", quote(place), rest.trim_end())
        }
        (before, rest) if before.ends_with(['=', ' ']) => format!("{before}{}{rest}", quote(place)),
        (before, rest) => format!("{before}{place}{rest}"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_environments_path_is_replaced() {
        for (line, place, expected) in [
            ("#!/a b/env/bin/python\n", "/c", "#!/c/bin/python\n"),
            ("VIRTUAL_ENV=\"/a b/env\"\n", "/c d", "VIRTUAL_ENV=\"/c d\"\n"),
            ("#!/a b/env/bin/python\n", "/c d", "#!/bin/sh\n\"\"\":\"\nexec '/c d'/bin/python \"$0\" \"$@\"\n\"\"\"\n"),
            ("#!/a b/other/bin/python\n", "/c", "#!/a b/other/bin/python\n"),
        ] {
            assert_eq!(super::moved(line, place, |path| path == "/a b/env"), expected);
        }
    }
}
