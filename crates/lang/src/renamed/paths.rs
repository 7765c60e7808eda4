//! For the languages that name a module by its path: JavaScript, TypeScript, Ruby, PHP and `sh`.

use bstr::ByteSlice;
use tg_policy::RepoPath;

use super::{Renames, Replacement};

/// An import may leave these out, and TypeScript's may name one for another.
const EXTENSIONS: [&str; 11] = ["js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx", "json", "rb", "php"];
/// Unless it follows one of these, a path that is not relative and has no extension is more likely a URL.
const LOADERS: [&str; 7] = ["import", "require", "from", "mock", "Mock", "Actual", "resolve"];

pub fn replacements(renames: &Renames<'_>, file: &RepoPath, source: &[u8]) -> Vec<Replacement> {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-./@~#$".contains(byte) || !byte.is_ascii();
    let (mut found, mut at) = (Vec::new(), 0);
    for word in source.chunk_by(|one, next| is_part(one) == is_part(next)) {
        let is_free = found.last().is_none_or(|(taken, _): &Replacement| taken.end <= at);
        if is_free && word == b"__dirname" {
            found.extend(after_dirname(renames, file, source, at + word.len()));
        }
        let new = word.to_str().ok().filter(|word| is_free && word.contains('/')).and_then(|spelled| {
            let before = source[..at].trim_end_with(|c| c.is_whitespace() || "('\"`".contains(c));
            let loads = LOADERS.iter().any(|loader| before.ends_with_str(loader));
            renames.moves.iter().find_map(|paths| respelled(renames, file, spelled, paths, loads))
        });
        found.extend(new.map(|new| (at..at + word.len(), new)));
        at += word.len();
    }
    found
}

/// For a path that is put together from `__dirname`, which ends at `start`, and the strings that follow it.
fn after_dirname(renames: &Renames<'_>, file: &RepoPath, source: &[u8], start: usize) -> Option<Replacement> {
    let is_quote = |c: char| "'\"`".contains(c);
    let rest = source[start..].lines().next()?.to_str().ok()?.split(')').next()?;
    // In a template, the path follows with no quote before it.
    let first = if rest.starts_with('}') { 0 } else { rest.find(is_quote)? };
    let (joint, inner) = (rest[..first].trim(), rest.get(first + 1..rest.rfind(is_quote)?)?);
    let parts: Vec<&str> = inner.split(is_quote).collect();
    let is_plain = ["", ",", "+"].contains(&joint) && parts.iter().skip(1).step_by(2).all(|it| it.trim() == ",");
    let spelled = parts.iter().step_by(2).fold(".".to_owned(), |path, part| path + "/" + part.trim_start_matches('/'));
    let new =
        renames.moves.iter().filter(|_| is_plain).find_map(|paths| respelled(renames, file, &spelled, paths, true))?;
    let from = start + first + 1;
    Some((from..from + inner.len(), if joint == "," { new } else { format!("/{new}") }))
}

/// The path without its extension, and that extension with its dot.
fn split(path: &str) -> (&str, &str) {
    let name = path.rfind('/').map_or(0, |at| at + 1);
    let dot = path[name..].rfind('.').filter(|at| {
        let extension = &path[name + at + 1..];
        extension == "sh" || EXTENSIONS.contains(&extension)
    });
    path.split_at(dot.map_or(path.len(), |at| name + at))
}

/// What to write for `spelled`, if it names the old path and leads nowhere now.
fn respelled(
    renames: &Renames<'_>,
    file: &RepoPath,
    spelled: &str,
    (old, new): (&RepoPath, &RepoPath),
    loads: bool,
) -> Option<String> {
    let ((stem, extension), old, new) = (split(spelled), old.lossy(), new.lossy());
    let (old_stem, old_extension) = split(&old);
    let folder = old_stem.strip_suffix("/index").filter(|_| extension.is_empty());
    let is_alike = |stem: &str, extension: &str| (renames.exists)(&format!("{stem}.{extension}").as_str().into());
    let (start, base, name) = std::iter::once(old_stem).chain(folder).find_map(|name| {
        let (start, base) = starting_point(file, stem, name, loads || !extension.is_empty())?;
        Some((start, base, name))
    })?;
    let is_loaded =
        |kind: &&str| is_alike(name, kind) || (extension.is_empty() && is_alike(&format!("{name}/index"), kind));
    if (renames.exists)(&old.as_str().into()) || EXTENSIONS.iter().any(is_loaded) {
        return None;
    }
    let (new_stem, new_extension) = split(&new);
    let way = base.route_to(&new_stem.into());
    let start = if way.starts_with("../") { start.trim_start_matches("./") } else { start };
    Some(format!("{start}{way}{}", if extension == old_extension { new_extension } else { extension }))
}

/// If `spelled` names `target`: the start of it that stays, and the folder for which that start stands.
fn starting_point<'a>(
    file: &RepoPath,
    spelled: &'a str,
    target: &str,
    may_be_absolute: bool,
) -> Option<(&'a str, RepoPath)> {
    if spelled.starts_with('.') {
        // A script's paths start from the folder in which it runs.
        let folders = std::iter::once(file.parent()).chain((file.extension() == Some("sh")).then(RepoPath::default));
        return folders.into_iter().find(|dir| dir.resolve(spelled).is(target)).map(|dir| ("./", dir));
    }
    // The first name may be an alias or a variable, as in `@/lib/auth` and `$ROOT/lib/auth`.
    let after_first = spelled.find('/').filter(|_| spelled.starts_with(['/', '@', '~', '#', '$']));
    let (start, rest) = spelled.split_at(after_first.map_or(0, |at| at + 1));
    let base = target.strip_suffix(rest).filter(|base| may_be_absolute && (base.is_empty() || base.ends_with('/')))?;
    Some((start, base.trim_end_matches('/').into()))
}
