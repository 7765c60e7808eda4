//! The files that say which packages a project installs.

use crate::RepoPath;

pub const PACKAGE_LOCKS: &[&str] = &[
    "Cargo.lock",
    "Gemfile.lock",
    "Pipfile.lock",
    "bun.lock",
    "bun.lockb",
    "composer.lock",
    "go.sum",
    "gradle.lockfile",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "pdm.lock",
    "pnpm-lock.yaml",
    "poetry.lock",
    "pylock.toml",
    "requirements.txt",
    "uv.lock",
    "yarn.lock",
];
pub const PACKAGE_MANIFESTS: &[&str] = &[
    "Cargo.toml",
    "Gemfile",
    "Pipfile",
    "build.gradle",
    "build.gradle.kts",
    "composer.json",
    "environment.yaml",
    "environment.yml",
    "go.mod",
    "libs.versions.toml",
    "package.json",
    "pom.xml",
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
];

/// Lock files that no linked folder depends on, and whose names do not end in `.lock`.
const OTHER_LOCKS: &[&str] = &[".terraform.lock.hcl", "Package.resolved", "conda-lock.yml", "packages.lock.json"];

fn is_among(path: &RepoPath, names: &[&str]) -> bool {
    names.iter().any(|name| path.name() == name.as_bytes())
}

/// Such as `requirements-dev.txt`, `test_requirements.txt` and `requirements/base.in`.
fn is_for_pip(path: &RepoPath) -> bool {
    let is_named = |name: &[u8]| {
        name.split(|byte| !byte.is_ascii_alphabetic()).any(|word| matches!(word, b"requirements" | b"constraints"))
    };
    matches!(path.extension(), Some("in" | "txt")) && (is_named(path.name()) || is_named(path.parent().name()))
}

pub fn is_package_list(path: &RepoPath) -> bool {
    is_among(path, PACKAGE_LOCKS) || is_among(path, PACKAGE_MANIFESTS) || is_for_pip(path)
}

/// Whether the file holds nothing but the names and versions of packages.
pub fn is_package_lock(path: &RepoPath) -> bool {
    is_among(path, PACKAGE_LOCKS)
        || is_among(path, OTHER_LOCKS)
        || matches!(path.extension(), Some("lock" | "lockfile"))
        || is_for_pip(path)
}
