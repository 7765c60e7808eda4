//! The links of the README and the manual lead somewhere, and the architecture page matches the sources.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::support::Repo;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
const SOURCE_FOLDERS: [&str; 2] = ["src/", "crates/"];

fn events(page: &Path) -> Vec<Event<'static>> {
    Parser::new_ext(&fs::read_to_string(page).unwrap(), Options::ENABLE_TABLES).map(Event::into_static).collect()
}

fn paths_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| [if path.is_dir() { paths_under(&path) } else { Vec::new() }, vec![path]].concat())
        .collect()
}

/// The anchors that GitHub gives to the headings.
fn anchors(page: &Path) -> Vec<String> {
    let (mut anchors, mut text) = (Vec::new(), String::new());
    for event in events(page) {
        match event {
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::Text(part) | Event::Code(part) => text.push_str(&part.to_lowercase()),
            Event::End(TagEnd::Heading(_)) => {
                let slug = text.replace(|c: char| !c.is_alphanumeric() && !"-_ ".contains(c), "").replace(' ', "-");
                let (mut anchor, mut repeats) = (slug.clone(), 0);
                while anchors.contains(&anchor) {
                    repeats += 1;
                    anchor = format!("{slug}-{repeats}");
                }
                anchors.push(anchor);
            }
            _ => {}
        }
    }
    anchors
}

fn broken_links(page: &Path) -> Vec<String> {
    let links = events(page).into_iter().filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url.into_string()),
        _ => None,
    });
    let leads_somewhere = |link: &str| {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target = if file.is_empty() { page.to_owned() } else { page.parent().unwrap().join(file) };
        target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|found| found == anchor))
    };
    links.filter(|link| !link.contains("://") && !leads_somewhere(link)).collect()
}

/// The words that start with one of [`SOURCE_FOLDERS`] and match nothing under `root`. They may be globs.
fn missing_sources(page: &Path, root: &Path) -> Vec<String> {
    let sources = SOURCE_FOLDERS.map(|folder| paths_under(&root.join(folder))).concat();
    let exists = |word: &str| {
        let glob = GlobBuilder::new(word).literal_separator(true).build().unwrap().compile_matcher();
        sources.iter().any(|path| glob.is_match(path.strip_prefix(root).unwrap()))
    };
    let text = fs::read_to_string(page).unwrap();
    let words = text.split(|c: char| c.is_whitespace() || "`|()[]:;".contains(c));
    let paths = words.map(|word| word.trim_end_matches(['.', ',', '/']));
    let paths = paths.filter(|word| SOURCE_FOLDERS.iter().any(|folder| word.starts_with(folder)));
    paths.filter(|path| !exists(path)).map(str::to_owned).collect()
}

/// Each `x` of a table row that starts with `crates/x/`.
fn listed_crates(page: &Path) -> BTreeSet<String> {
    let text = fs::read_to_string(page).unwrap();
    let names = text.lines().filter_map(|line| line.strip_prefix("| `crates/")?.split_once('`')?.0.strip_suffix('/'));
    names.filter(|name| !name.contains('/')).map(str::to_owned).collect()
}

fn crates(root: &Path) -> BTreeSet<String> {
    let entries = fs::read_dir(root.join("crates")).unwrap().map(|entry| entry.unwrap());
    entries.filter(|entry| entry.path().is_dir()).map(|entry| entry.file_name().into_string().unwrap()).collect()
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let project = Path::new(PROJECT);
    let pages = paths_under(&project.join("docs")).into_iter().chain([project.join("README.md")]);
    let pages = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let broken: Vec<_> = pages.map(|page| (broken_links(&page), page)).filter(|(links, _)| !links.is_empty()).collect();
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_architecture_page_names_only_sources_that_exist() {
    let project = Path::new(PROJECT);
    assert_eq!(missing_sources(&project.join("docs/reference/architecture.md"), project), [""; 0]);
}

#[test]
fn the_architecture_page_has_a_row_for_each_crate_and_no_other() {
    let project = Path::new(PROJECT);
    let listed = listed_crates(&project.join("docs/reference/architecture.md"));
    assert_eq!(
        listed,
        crates(project),
        "the rows of docs/reference/architecture.md (left) are not the folders of crates/"
    );
}

#[test]
fn a_crate_is_a_folder_and_only_a_row_of_its_own_lists_it() {
    let here = Repo::bare_folder();
    for file in ["crates/git/Cargo.toml", "crates/run/Cargo.toml", "crates/README.md"] {
        here.write(file, "");
    }
    here.write(
        "a.md",
        "`crates/run/`\n\n| `crates/git/` | a |\n| `crates/gone/` | `crates/run/` |\n| `crates/run/src/` | b |\n",
    );
    assert_eq!(Vec::from_iter(crates(&here.dir)), ["git", "run"]);
    assert_eq!(Vec::from_iter(listed_crates(&here.path("a.md"))), ["git", "gone"]);
}

#[test]
fn the_checks_notice_a_missing_file_anchor_or_source() {
    let here = Repo::bare_folder();
    here.write("src/git/mod.rs", "");
    here.write("crates/run/src/lib.rs", "");
    here.write("b.md", "# The `x` flag, again\n\n# Twice\n\n# Twice\n\n```sh\n# comment\n```\n");
    here.write(
        "a.md",
        "# Top\n\n[1](#top) [2](b.md#the-x-flag-again) [3](b.md#twice-1) [4](#gone) [5](b.md#comment)\n\n\
         | a |\n|---|\n| [6](c.md) |\n\n`src/git/`, `src/git/*.rs` and `src/gone.rs`.\n\n\
         `crates/`, `crates/run/`, `crates/*/src/lib.rs`, `crates/gone/` and `crates/run/src/gone.rs`.\n",
    );
    assert_eq!(broken_links(&here.path("a.md")), ["#gone", "b.md#comment", "c.md"]);
    assert_eq!(
        missing_sources(&here.path("a.md"), &here.dir),
        ["src/gone.rs", "crates/gone", "crates/run/src/gone.rs"]
    );
}
