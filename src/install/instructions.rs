//! The marked block that tells agents about the notes. The rest of each file stays byte for byte.

use std::ops::Range;
use std::path::PathBuf;

use bstr::ByteSlice;
use tg_base::files;
use tg_base::files::Real;
use tg_git::Repo;
use tg_policy::{NOTES_FILE, sha256};

use super::Changes;
use crate::error::Result;

const BLOCK: &str = include_str!("../../templates/instructions.md");
/// How the SHA-256 starts of each line that an earlier release wrote, and that `install` now replaces.
const OUTDATED: &[&str] = &["714c7cccd1564a0c", "e5c41584417f6763", "23e05c6f12bb33f0"];
const BEGIN: &str = "<!-- tracer-guard:begin -->";
const END: &str = "<!-- tracer-guard:end -->";
/// The first is created only if there is none of the others, because some hosts would then read it in their place.
const FILES: [&str; 5] = ["AGENTS.md", "AGENT.md", "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"];

struct File {
    name: &'static str,
    /// With links resolved.
    path: PathBuf,
    bytes: Vec<u8>,
    block: Option<Range<usize>>,
}

impl File {
    fn line_ending(&self) -> &'static str {
        if self.bytes.contains_str("\r\n") { "\r\n" } else { "\n" }
    }

    /// The lines inside the block that are not ours, each after a line break.
    fn added_inside(&self) -> Vec<u8> {
        let Some(span) = &self.block else { return Vec::new() };
        let lines = self.bytes[span.start + BEGIN.len()..span.end - END.len()].lines();
        let is_ours = |line: &[u8]| {
            BLOCK.lines().any(|ours| ours.as_bytes() == line) || OUTDATED.iter().any(|it| sha256(line).starts_with(it))
        };
        let added = lines.filter(|line| !line.trim().is_empty() && !is_ours(line.trim_end()));
        added.flat_map(|line| [self.line_ending().as_bytes(), line].concat()).collect()
    }
}

/// The instruction files that exist and can be edited, each once even where one links to another.
fn existing(repo: &Repo, warnings: &mut Vec<String>) -> Result<Vec<File>> {
    let mut found: Vec<File> = Vec::new();
    for name in FILES {
        let Some(path) = repo.root.join(name).real().ok().filter(|path| path.is_file()) else { continue };
        if found.iter().any(|file| file.path == path) {
            continue;
        }
        let bytes = files::read(&path)?.unwrap_or_default();
        let marks: [Vec<usize>; 2] = [BEGIN, END].map(|mark| bytes.find_iter(mark).collect());
        let block = match (marks[0].as_slice(), marks[1].as_slice()) {
            _ if !path.starts_with(&repo.root) => Err("it links to a file outside the repository"),
            _ if path.starts_with(&repo.common_dir) => Err("it links into the git folder"),
            _ if bytes.contains(&0) => Err("it is not UTF-8 text"),
            ([], []) => Ok(None),
            ([begin], [end]) if begin < end => Ok(Some(*begin..end + END.len())),
            _ => Err("its tracer-guard:begin and tracer-guard:end marks do not pair up; remove them"),
        };
        match block {
            Ok(block) => found.push(File { name, path, bytes, block }),
            Err(why) => warnings.push(format!("{name} is left alone: {why}")),
        }
    }
    Ok(found)
}

fn block(line_ending: &str) -> String {
    BLOCK.lines().collect::<Vec<_>>().join(line_ending)
}

pub fn install(repo: &Repo, changes: &mut Changes) -> Result<()> {
    let first = repo.root.join(FILES[0]);
    if !FILES.iter().any(|name| repo.root.join(name).exists()) && !first.is_symlink() {
        repo.write_text(&FILES[0].into(), &format!("{}\n", block("\n")))?;
    }
    for file in existing(repo, &mut changes.warnings)? {
        let (ending, mut bytes) = (file.line_ending(), file.bytes.clone());
        let added = file.added_inside();
        if !added.is_empty() {
            changes.warnings.push(format!("your lines inside our block of {} are now below it", file.name));
        }
        match file.block {
            Some(span) => drop(bytes.splice(span, block(ending).into_bytes().into_iter().chain(added))),
            None => bytes.extend(format!("{ending}{}{ending}", block(ending)).into_bytes()),
        }
        if bytes != file.bytes {
            repo.write_file(&file.path, &bytes)?;
        }
        changes.done.push(format!("instructions for agents in {}", file.name));
    }
    Ok(())
}

/// Creates an instruction file of the block alone, for a host that reads no other.
pub fn create(repo: &Repo, name: &str, changes: &mut Changes) -> Result<()> {
    if files::stat(&repo.root.join(name))?.is_none() {
        repo.write_text(&name.into(), &format!("{}\n", block("\n")))?;
        changes.done.push(format!("instructions for agents in {name}"));
    }
    Ok(())
}

pub fn uninstall(repo: &Repo, changes: &mut Changes) -> Result<()> {
    for file in existing(repo, &mut changes.warnings)? {
        let Some(span) = file.block.clone() else { continue };
        let ending = file.line_ending().as_bytes();
        let (before, after) = (&file.bytes[..span.start], &[&file.added_inside(), &file.bytes[span.end..]].concat());
        let after = after.strip_prefix(ending).unwrap_or(after);
        // Take back the line break that install added, unless that would join two of the user's lines.
        let shortened =
            before.strip_suffix(ending).filter(|rest| after.is_empty() || rest.is_empty() || rest.ends_with(b"\n"));
        if before.is_empty() && after.is_empty() {
            files::remove(&file.path)?;
        } else {
            repo.write_file(&file.path, &[shortened.unwrap_or(before), after].concat())?;
        }
        changes.done.push(format!("removed the instructions from {}", file.name));
    }
    Ok(())
}

/// Why an agent might not learn of the notes.
pub fn warnings(repo: &Repo) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    let found = existing(repo, &mut warnings)?;
    if found.is_empty() && warnings.is_empty() {
        warnings.push(format!("there is no {} to tell agents about the notes", FILES[0]));
    }
    for file in found {
        match file.block {
            None => warnings.push(format!("{} lacks the instruction block", file.name)),
            Some(span) if !file.bytes[span.clone()].contains_str(NOTES_FILE) => {
                warnings.push(format!("the instruction block in {} no longer points to {NOTES_FILE}", file.name));
            }
            Some(_) => {}
        }
    }
    Ok(warnings)
}
