//! The files that an agent may not change.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use tg_base::files::Real;
use tg_gate::hooks::LOCAL_HOOKS;
use tg_gate::{Result, Rules};
use tg_git::Repo;
use tg_policy::{CANARY_DIR, KEPT_DIR, LOCK_FILE, MEMORY_DIR, NOTES_FILE, RepoPath, Settings};

use crate::hosts::switches::Place;
use crate::hosts::{HOSTS, Host};
use crate::message::{Guard, Objection};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Touch {
    /// Creates or changes the file.
    Write,
    /// Removes or moves the file, or the folder with all in it.
    Remove,
    /// Changes or removes whatever this shell pattern matches.
    Matching,
    /// Changes or removes the files below the folder whose names match one of these patterns.
    Named(Vec<String>),
}

pub struct Guarded<'a> {
    repo: &'a Repo,
    /// As committed: until then, a new note's test may still be worked on.
    rules: Rules,
}

/// The work tree's notes and lock if they can be read, else the committed ones.
pub fn current_rules(repo: &Repo) -> Result<Rules> {
    Rules::of_work_tree(repo).or_else(|_| Rules::of_base(repo, repo.head()))
}

/// The path without `.` and `..`, and where it leads through links.
pub fn resolve(path: &Path) -> [PathBuf; 2] {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    let real = path.ancestors().find_map(|above| Some(above.real().ok()?.join(path.strip_prefix(above).ok()?)));
    let real = real.map_or_else(|| plain.clone(), |real| real.components().collect());
    [plain, real]
}

/// Those of the paths that are in the repository, each once, also through links.
pub fn inside(repo: &Repo, paths: &[PathBuf]) -> Vec<RepoPath> {
    let found = paths.iter().flat_map(|path| resolve(path)).filter_map(|path| repo.relative(&repo.root, &path));
    found.collect::<BTreeSet<_>>().into_iter().collect()
}

/// On macOS and Windows, another letter case is the same file.
fn folded(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}

fn matcher(pattern: &str) -> Option<GlobMatcher> {
    tg_policy::check_glob_size(pattern).ok()?;
    GlobBuilder::new(pattern).literal_separator(true).build().ok().map(|glob| glob.compile_matcher())
}

fn host_files() -> impl Iterator<Item = &'static str> {
    let places = HOSTS.into_iter().flat_map(|host| host.off_switches).flat_map(|switch| switch.places);
    let switches = places.filter_map(|place| if let Place::Project(file) = place { Some(*file) } else { None });
    switches.chain(HOSTS.into_iter().flat_map(Host::hook_files))
}

impl<'a> Guarded<'a> {
    /// `None` in a repository without notes.
    pub fn of(repo: &'a Repo) -> Result<Option<Self>> {
        let rules = Rules::of_base(repo, repo.head())?;
        Ok((!rules.ids().is_empty() || repo.root.join(NOTES_FILE).exists()).then_some(Self { repo, rules }))
    }

    /// Why the agent may not do this.
    pub fn objection(&self, path: &Path, touch: &Touch) -> Option<Objection<'_>> {
        let [plain, real] = resolve(path);
        let (path, kind) = match touch {
            Touch::Write => [plain, real].into_iter().find_map(|path| self.written(&path).map(|kind| (path, kind)))?,
            Touch::Remove => {
                // Removing a link leaves its target alone.
                let [_, parent] = resolve(plain.parent()?);
                let gone = [folded(&plain), folded(&parent.join(plain.file_name()?))];
                let within = |dir: &PathBuf| {
                    gone.iter().any(|gone| gone.starts_with(folded(dir))).then(|| (plain.clone(), Guard::Hooks))
                };
                self.existing(|file| gone.iter().any(|gone| folded(file).starts_with(gone)))
                    .or_else(|| within(&self.repo.shared_state_dir()))?
            }
            Touch::Matching => {
                let (text, pattern) = (real.to_string_lossy(), matcher(&real.to_string_lossy())?);
                // The shell's `*` passes over names that start with a dot.
                let reachable = |found: &Path| {
                    found.iter().zip(real.iter()).all(|(name, glob)| {
                        !name.as_encoded_bytes().starts_with(b".")
                            || glob.as_encoded_bytes().first().is_some_and(|first| b".{".contains(first))
                    })
                };
                self.existing(|file| {
                    file.ancestors().any(|found| pattern.is_match(found) && (reachable(found) || text.contains("**")))
                })?
            }
            Touch::Named(names) => {
                let names: Vec<GlobMatcher> = names.iter().filter_map(|name| matcher(name)).collect();
                let is_named = |below: &Path| below.iter().any(|part| names.iter().any(|name| name.is_match(part)));
                self.existing(|file| file.strip_prefix(&real).is_ok_and(is_named))?
            }
        };
        Some(Objection::Touches(path.strip_prefix(&self.repo.root).unwrap_or(&path).to_owned(), kind))
    }

    /// The pinned file that a relative path would name from some other folder.
    pub fn namesake(&self, relative: &Path) -> Option<Objection<'_>> {
        let is_named = |file: &Path| relative.file_name().is_some() && file.ends_with(relative);
        let (file, kind) =
            self.existing(is_named).filter(|(_, kind)| matches!(kind, Guard::Test { .. } | Guard::Pins))?;
        Some(Objection::MayTouch(file.strip_prefix(&self.repo.root).ok()?.to_owned(), kind))
    }

    pub fn settings(&self) -> Result<Settings> {
        tg_gate::settings_in_force(self.repo, &self.rules)
    }

    /// The first guarded file that exists and passes `concerned`.
    fn existing(&self, concerned: impl Fn(&Path) -> bool) -> Option<(PathBuf, Guard<'_>)> {
        let root = &self.repo.root;
        let pinned = self.rules.lock.invariants.iter().flat_map(|(id, pins)| {
            let tests =
                pins.tests.keys().map(move |test| (test.under(root), Guard::Test { id, note: self.rules.note(id) }));
            tests.chain(pins.stored(id).map(move |(path, _)| (path.under(root), Guard::Pins)))
        });
        let policy = [(root.join(LOCK_FILE), Guard::Pins), (root.join(NOTES_FILE), Guard::Notes)];
        let hooks = self.hook_files().chain(host_files().map(|file| root.join(file))).map(|path| (path, Guard::Hooks));
        pinned.chain(policy).chain(hooks).find(|(file, _)| concerned(file) && file.symlink_metadata().is_ok())
    }

    fn hook_files(&self) -> impl Iterator<Item = PathBuf> {
        let dirs = [self.repo.common_dir.join("hooks"), self.repo.shared_state_dir().join("hooks")];
        let hooks = dirs.into_iter().flat_map(|dir| {
            LOCAL_HOOKS.iter().flat_map(move |hook| [dir.join(hook), dir.join(hook).with_extension("legacy")])
        });
        hooks.chain([self.repo.common_dir.join("config"), self.repo.git_dir.join("config.worktree")])
    }

    fn written(&self, path: &Path) -> Option<Guard<'_>> {
        let (lower, root) = (folded(path), folded(&self.repo.root));
        // The same settings in the home folder can switch the hooks off too.
        let homes = [Some(root.clone()), tg_base::env::var("HOME").map(|home| folded(home.as_ref()))];
        let is_host_file = homes.iter().flatten().any(|home| host_files().any(|file| lower == home.join(file)));
        if is_host_file
            || self.hook_files().any(|file| lower == folded(&file))
            || lower.starts_with(folded(&self.repo.shared_state_dir()))
        {
            return Some(Guard::Hooks);
        }
        if lower == folded(&root.join(LOCK_FILE))
            || [CANARY_DIR, KEPT_DIR].iter().any(|dir| lower.starts_with(root.join(dir)))
        {
            return Some(Guard::Pins);
        }
        if lower.starts_with(root.join(MEMORY_DIR)) {
            return Some(Guard::Memory);
        }
        let inside = self.repo.relative(&self.repo.root, path)?;
        let pins_it = |(id, note): &(&String, &tg_policy::Note)| {
            let pins = self.rules.lock.invariants.get(*id);
            pins.is_some_and(|pins| {
                note.is_test(&inside) || pins.tests.keys().any(|test| test.folded() == inside.folded())
            })
        };
        self.rules.manifest.notes.iter().find(pins_it).map(|(id, _)| Guard::Test { id, note: self.rules.note(id) })
    }
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository, sh};

    use super::*;

    #[test]
    fn a_guarded_file_is_found_by_any_way_that_leads_to_it() {
        in_a_repository(|| {
            commit(&[(NOTES_FILE, ""), (".claude/settings.json", "{}"), ("docs/x.md", "")]);
            sh("ln -s .claude link");
            let repo = Repo::discover().unwrap();
            let guarded = Guarded::of(&repo).unwrap().unwrap();
            for (path, touch, is_guarded) in [
                (NOTES_FILE, Touch::Write, false),
                (NOTES_FILE, Touch::Remove, true),
                ("docs/../.Claude/settings.json", Touch::Write, true),
                ("link/settings.json", Touch::Write, true),
                ("link", Touch::Remove, false),
                (".claude", Touch::Remove, true),
                ("*.md", Touch::Matching, true),
                ("*/*.json", Touch::Matching, false),
                (".", Touch::Named(vec!["*.json".into()]), true),
                ("docs", Touch::Named(vec!["*.md".into()]), false),
            ] {
                assert_eq!(guarded.objection(&repo.root.join(path), &touch).is_some(), is_guarded, "{path} {touch:?}");
            }
        });
    }
}
