//! Scanner warnings from SARIF 2.1.0 files.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use bstr::ByteSlice;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use tg_base::files;
use tg_base::text::clip;
use tg_git::Repo;
use tg_lang::{Definition, SymbolChange, SymbolKind, definitions};
use tg_policy::RepoPath;

use super::model::{Symbol, Warning};
use crate::error::{Error, Result, SarifFault};

const MAX_MEGABYTES: u64 = 64;
const MESSAGE_CHARS: usize = 500;
/// A URI is relative to a base URI, which may have a base of its own, even in a cycle.
const MAX_URI_BASES: usize = 8;

#[derive(Deserialize)]
struct Log {
    runs: Vec<Run>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Run {
    tool: Tool,
    original_uri_base_ids: HashMap<String, ArtifactLocation>,
    artifacts: Vec<Artifact>,
    results: Option<Vec<SarifResult>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tool {
    driver: Driver,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Driver {
    name: String,
    rules: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rule {
    id: Option<String>,
    index: Option<i64>,
    short_description: Message,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    text: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Artifact {
    location: ArtifactLocation,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ArtifactLocation {
    uri: Option<String>,
    uri_base_id: Option<String>,
    index: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SarifResult {
    rule_id: Option<String>,
    rule_index: Option<i64>,
    rule: Rule,
    kind: Option<String>,
    message: Message,
    locations: Vec<Location>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Location {
    physical_location: PhysicalLocation,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PhysicalLocation {
    artifact_location: ArtifactLocation,
    region: Region,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Region {
    start_line: Option<usize>,
}

/// Adds each warning to the innermost changed symbol that holds its line.
pub fn attach(repo: &Repo, file: &Path, symbols: &mut [Symbol]) -> Result<()> {
    let mut outlines: HashMap<RepoPath, Vec<Definition>> = HashMap::new();
    for run in read(file)?.runs {
        let findings = run.results.iter().flatten();
        for finding in findings.filter(|finding| !matches!(finding.kind.as_deref(), Some("pass" | "notApplicable"))) {
            for Location { physical_location: place } in &finding.locations {
                let Some(path) = run.path(repo, &place.artifact_location) else { continue };
                let line = place.region.start_line.unwrap_or(1).max(1);
                let holds = |[first, last]: [usize; 2]| (first..=last).contains(&line);
                let around =
                    symbols.iter_mut().filter(|symbol| symbol.path == path && symbol.change != SymbolChange::Deleted);
                let Some(symbol) = around
                    .filter(|symbol| symbol.kind == SymbolKind::File || holds(symbol.lines))
                    .min_by_key(|symbol| {
                        (
                            matches!(symbol.kind, SymbolKind::Module | SymbolKind::File),
                            symbol.lines[1] - symbol.lines[0],
                        )
                    })
                else {
                    continue;
                };
                // A changed module or class does not take the warnings of its unchanged functions.
                if matches!(symbol.kind, SymbolKind::Module | SymbolKind::Class) {
                    if !outlines.contains_key(&path) {
                        let source = files::read(&path.under(&repo.root))?.unwrap_or_default();
                        outlines.insert(path.clone(), definitions(&path, &source).unwrap_or_default());
                    }
                    if outlines[&path]
                        .iter()
                        .rfind(|inner| holds(inner.lines))
                        .is_some_and(|inner| inner.name != symbol.name)
                    {
                        continue;
                    }
                }
                symbol.warnings.push(run.warning(finding, line));
            }
        }
    }
    Ok(())
}

fn read(file: &Path) -> Result<Log> {
    let unusable = |fault| Error::BadSarif { file: file.to_owned(), fault };
    let limit = MAX_MEGABYTES << 20;
    let mut bytes = Vec::new();
    std::fs::File::open(file)
        .and_then(|opened| opened.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|cause| unusable(SarifFault::Unreadable(cause.to_string())))?;
    if bytes.len() as u64 > limit {
        return Err(unusable(SarifFault::TooLarge { megabytes: MAX_MEGABYTES }));
    }
    serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes))
        .map_err(|cause| unusable(SarifFault::Malformed(cause.to_string())))
}

/// SARIF writes -1 for no index.
fn item<T>(items: &[T], index: Option<i64>) -> Option<&T> {
    items.get(usize::try_from(index?).ok()?)
}

impl Run {
    fn warning(&self, finding: &SarifResult, line: usize) -> Warning {
        let rule = item(&self.tool.driver.rules, finding.rule_index.or(finding.rule.index));
        let id = finding.rule_id.as_ref().or(finding.rule.id.as_ref()).or_else(|| rule?.id.as_ref());
        let message = finding.message.text.as_deref().or_else(|| rule?.short_description.text.as_deref());
        Warning {
            tool: self.tool.driver.name.clone(),
            rule: id.cloned().unwrap_or_default(),
            line,
            message: clip(message.unwrap_or_default(), MESSAGE_CHARS).into_owned(),
        }
    }

    fn path(&self, repo: &Repo, artifact: &ArtifactLocation) -> Option<RepoPath> {
        let artifact = if artifact.uri.is_some() { artifact } else { &item(&self.artifacts, artifact.index)?.location };
        let bases =
            std::iter::successors(Some(artifact), |inner| self.original_uri_base_ids.get(inner.uri_base_id.as_ref()?));
        let mut uri = String::new();
        for part in bases.take(MAX_URI_BASES).filter_map(|base| base.uri.as_deref()) {
            let whole = if uri.is_empty() { part.to_owned() } else { format!("{}/{uri}", part.trim_end_matches('/')) };
            if whole.starts_with("file:") || whole.starts_with('/') {
                // A root elsewhere is where the scanner had this repository, as in a container.
                return in_repo(repo, &whole).or_else(|| in_repo(repo, &uri).filter(|path| !path.is_root()));
            }
            uri = whole;
        }
        in_repo(repo, &uri)
    }
}

fn in_repo(repo: &Repo, uri: &str) -> Option<RepoPath> {
    let path =
        ["file://localhost", "file://", "file:"].iter().find_map(|scheme| uri.strip_prefix(scheme)).unwrap_or(uri);
    let path: Vec<u8> = percent_decode_str(path).collect();
    // As in `file:///C:/`.
    let path = if cfg!(windows) && path.get(2) == Some(&b':') { &path[1..] } else { &path };
    repo.relative(&repo.root, &path.to_path_lossy())
}
