//! One verified repair, as a TOML file that the team commits.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 256 << 10;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MemoryEntry {
    version: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cwe: Option<String>,
    /// What the repair made true.
    pub invariant: String,
    /// What could go wrong before it.
    pub flaw: String,
    pub files: Vec<String>,
    /// `repair gate` or `three-arm proof`.
    pub verified_by: String,
    pub time: String,
    /// A unified diff.
    pub patch: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Damaged {
    pub file: String,
    pub problem: String,
}

impl MemoryEntry {
    pub fn new(invariant: String, flaw: String, verified_by: &str, patch: String) -> Self {
        let time = tg_gate::log::now().to_string();
        Self {
            version: VERSION,
            cwe: None,
            invariant,
            flaw,
            files: Vec::new(),
            verified_by: verified_by.into(),
            time,
            patch,
        }
    }

    /// The error says how the file is damaged.
    pub fn read(path: &Path) -> Result<Self, String> {
        let meta = path.symlink_metadata().map_err(|error| error.to_string())?;
        if !meta.is_file() || meta.len() > MAX_BYTES {
            return Err(format!("it is not a regular file of at most {} KiB", MAX_BYTES >> 10));
        }
        let text = std::fs::read_to_string(path).map_err(|error| error.to_string())?;
        let mut entry: Self =
            toml::from_str(&text.replace("\r\n", "\n")).map_err(|error| error.message().to_owned())?;
        if entry.version != VERSION {
            return Err(format!("it has version {}, and this tracer-guard reads version {VERSION}", entry.version));
        }
        entry.cwe = entry.cwe.as_deref().map(tg_policy::cwe_id).transpose().map_err(|bad| bad.to_string())?;
        Ok(entry)
    }

    /// What it is found by: its words, and the code as it was with the flaw.
    pub fn searched_text(&self) -> String {
        let is_header = |line: &&str| ["diff ", "index ", "--- ", "+++ "].iter().any(|start| line.starts_with(start));
        let code: Vec<&str> = self.patch.lines().filter(|line| !is_header(line)).collect();
        [self.cwe.as_deref().unwrap_or_default(), &self.invariant, &self.flaw, &self.files.join(" "), &code.join("\n")]
            .join("\n")
    }
}
