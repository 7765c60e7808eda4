//! What a package.json says about running its tests.

use serde_json::Value;
use tg_base::text::quote;
use tg_policy::RepoPath;

use super::{Project, above, absolute, unreadable};
use crate::error::Result;

/// A folder, and its package.json if it has one.
pub struct Package {
    pub dir: RepoPath,
    pub manifest: Value,
}

/// The words of one command in a script, on either side of a program's name.
#[derive(Default)]
pub struct Call {
    pub before: Vec<String>,
    pub after: Vec<String>,
}

impl Package {
    pub fn at(project: &Project<'_>, dir: RepoPath) -> Result<Self> {
        let path = dir.join(b"package.json");
        let manifest = match project.read(&path)?.as_str() {
            "" => Value::Null,
            text => serde_json::from_str(text).map_err(|error| unreadable(&path, &error.to_string()))?,
        };
        Ok(Self { dir, manifest })
    }

    fn script(&self, name: &str) -> Vec<String> {
        let text = self.manifest["scripts"][name].as_str().unwrap_or_default();
        shlex::split(&text.replace("&&", " && ").replace("; ", " ; ")).unwrap_or_default()
    }

    /// The words of a script, then those of the scripts that it names, and so on.
    pub fn script_in_full(&self, name: &str) -> Vec<String> {
        let (mut words, mut seen, mut at) = (self.script(name), vec![name.to_owned()], 0);
        while let Some(word) = words.get(at).cloned() {
            for name in self.manifest["scripts"].as_object().into_iter().flat_map(|all| all.keys()) {
                // npm-run-all takes `test:*`.
                let is_named = *name == word || word.strip_suffix(":*").is_some_and(|start| name.starts_with(start));
                if is_named && !seen.contains(name) {
                    words.push(";".into());
                    words.extend(self.script(name));
                    seen.push(name.clone());
                }
            }
            at += 1;
        }
        words
    }

    /// How `npm test` starts `program`.
    pub fn call_of(&self, program: &str) -> Call {
        let words = self.script_in_full("test");
        let call = |command: &[String]| {
            let at = command.iter().position(|word| is_program(word, program))?;
            let names_a_script = command[..at].iter().any(|word| word == "run");
            (!names_a_script).then(|| Call { before: command[..at].to_vec(), after: command[at + 1..].to_vec() })
        };
        words.split(|word| matches!(word.as_str(), "&&" | "||" | ";" | "|")).find_map(call).unwrap_or_default()
    }

    pub fn depends_on(&self, name: &str) -> bool {
        ["dependencies", "devDependencies"].iter().any(|kind| !self.manifest[kind][name].is_null())
    }

    /// Finds programs as `npm test` does. `npx` would download a missing one.
    pub fn programs(&self) -> String {
        let homes = above(&self.dir.join(b"node_modules"));
        let bins: Vec<String> =
            homes.iter().map(|home| absolute(&self.dir, &home.join(b"node_modules/.bin"))).collect();
        format!("PATH=\"{}:$PATH\" ", bins.join(":"))
    }
}

pub fn is_program(word: &str, name: &str) -> bool {
    word.split('/').any(|part| part.trim_start_matches('_') == name)
}

/// The flags among `words` that are listed in `with_value` or start as one of `switches`, as words for `sh`.
pub fn carried(words: &[String], with_value: &str, switches: &str) -> Vec<String> {
    let (mut kept, mut words) = (Vec::new(), words.iter());
    while let Some(word) = words.next() {
        let flag = word.split('=').next().unwrap_or(word);
        if with_value.split_whitespace().any(|known| known == flag) {
            kept.push(quote(word));
            kept.extend((flag == word).then(|| words.next()).flatten().map(|value| quote(value)));
        } else if switches.split_whitespace().any(|start| flag.starts_with(start)) {
            kept.push(quote(word));
        }
    }
    kept
}
