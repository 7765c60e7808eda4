//! Lays test modules that were carved from a Rust source file back into it.

use std::ops::Range;

use tg_policy::RepoPath;

use crate::carve::is_test_module;
use crate::language::Language;
use crate::paths::test_files::may_hold_inline_tests;
use crate::walk::text;

/// An item at the top level.
struct Item {
    /// `None` for anything but a `mod`.
    module: Option<String>,
    /// With its attributes.
    bytes: Range<usize>,
    is_for_tests: bool,
}

/// Whether a kept copy takes the whole place of the live file. In Rust it may be only a module in it.
pub fn is_laid_over(path: &RepoPath) -> bool {
    !may_hold_inline_tests(path)
}

/// Whether the copy is only `#[cfg(test)]` modules, carved from a source file.
pub fn is_module(path: &RepoPath, kept: &[u8]) -> bool {
    carved(path, kept).is_some()
}

/// What goes at `path` in the snapshot: the copy itself, or the live file with the copy's modules for its own.
pub fn laid(path: &RepoPath, kept: &[u8], live: Option<&[u8]>) -> Vec<u8> {
    let (Some(carved), Some(live)) = (carved(path, kept), live) else { return kept.to_vec() };
    carved.into_iter().fold(live.to_vec(), |file, item| {
        let twins = items(&file).into_iter().filter(|twin| twin.module == item.module);
        match twins.min_by_key(|twin| !twin.is_for_tests) {
            Some(twin) => [&file[..twin.bytes.start], &kept[item.bytes], &file[twin.bytes.end..]].concat(),
            None => [&file[..], b"\n", &kept[item.bytes], b"\n"].concat(),
        }
    })
}

fn carved(path: &RepoPath, kept: &[u8]) -> Option<Vec<Item>> {
    let found = (!is_laid_over(path)).then(|| items(kept))?;
    let is_carved = |item: &Item| item.is_for_tests && kept[item.bytes.clone()].ends_with(b"}");
    (!found.is_empty() && found.iter().all(is_carved)).then_some(found)
}

fn items(source: &[u8]) -> Vec<Item> {
    let Some(parsed) = Language::Rust.parse(source) else { return Vec::new() };
    let root = parsed.tree.root_node();
    let nodes: Vec<_> = root.named_children(&mut root.walk()).filter(|it| !it.kind().ends_with("comment")).collect();
    let items = nodes.split_inclusive(|node| node.kind() != "attribute_item").filter_map(|nodes| {
        let (item, attributes) = nodes.split_last()?;
        let name = item.child_by_field_name("name").filter(|_| item.kind() == "mod_item");
        Some(Item {
            module: name.map(|name| text(name, source).into_owned()),
            bytes: nodes[0].start_byte()..item.end_byte(),
            is_for_tests: is_test_module(*item, attributes, source),
        })
    });
    items.collect()
}
