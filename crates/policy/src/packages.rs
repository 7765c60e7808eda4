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

pub fn is_package_list(path: &RepoPath) -> bool {
    let is_for_pip = |name: &[u8]| name.starts_with(b"requirements") || name.starts_with(b"constraints");
    PACKAGE_LOCKS.iter().chain(PACKAGE_MANIFESTS).any(|name| path.name() == name.as_bytes())
        || (matches!(path.extension(), Some("in" | "txt"))
            && (is_for_pip(path.name()) || is_for_pip(path.parent().name())))
}
